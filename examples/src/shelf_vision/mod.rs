//! An agent that audits a photo of a shelf: it counts products and finds the empty facings.
//!
//! Its own detection is a heuristic, for a straight-on photo with a plain back panel. A [`Yolo`]
//! endpoint can detect instead.

mod heuristic;
mod picture;
mod report;
mod yolo;

use a2akit::prelude::*;
use a2akit::{AgentInterface, Binding, Error, Version};
use axum::routing::any_service;
use tokio::task::spawn_blocking;

pub use self::report::{Area, EmptyFacing, Product, Report};
pub use self::yolo::Yolo;

/// Where JSON-RPC and HTTP+JSON are served.
pub const PREFIX: &str = "/a2a/v1";
const JPEG: &str = "image/jpeg";
const JSON: &str = "application/json";

/// The agent's routes, for a server that clients reach at `host`, which is `name:port`.
pub fn routes(host: &str, yolo: Option<Yolo>) -> std::io::Result<axum::Router> {
    let skill = AgentSkill::new("shelf-audit", "Counts products, and finds empty facings");
    let mut card = AgentCard::new("Shelf vision", "Audits photos of retail shelves")
        .with_skill(skill)
        .with_input_modes([JPEG, "text/plain"])
        .with_output_modes([JSON, JPEG]);
    card.capabilities.push_notifications = Some(false);
    // A gRPC client cannot be given a prefix, so its methods stay at the root.
    for version in [Version::V1_0, Version::V0_3] {
        card.supported_interfaces.extend([
            AgentInterface::new(format!("http://{host}{PREFIX}"), Binding::JsonRpc, version),
            AgentInterface::new(format!("http://{host}{PREFIX}"), Binding::Rest, version),
            AgentInterface::new(host, Binding::Grpc, version),
        ]);
    }
    let app = Server::new(card, move |request, turn| audit(request, turn, yolo)).build()?;
    Ok(axum::Router::new()
        .nest_service(PREFIX, app.router())
        .route("/.well-known/agent-card.json", any_service(app.router()))
        .route("/lf.a2a.v1.A2AService/{method}", any_service(app.router()))
        .route("/a2a.v1.A2AService/{method}", any_service(app.router())))
}

async fn audit(request: Request, turn: Turn, yolo: Option<Yolo>) -> Result<Outcome> {
    let unsupported = |problem| Error::new(ErrorKind::ContentTypeNotSupported, problem);
    if !request.accepts(JSON) && !request.accepts(JPEG) {
        return Ok(turn.refuse(unsupported("this agent makes application/json and image/jpeg")));
    }
    let files = Vec::from_iter(request.message().parts.iter().filter_map(Part::as_raw).cloned());
    let Ok([file]) = <[_; 1]>::try_from(files) else {
        return Ok(turn.start().await?.ask("Please send one JPEG photo of the shelf, as bytes."));
    };
    if image::guess_format(&file).ok() != Some(image::ImageFormat::Jpeg) {
        return Ok(turn.refuse(unsupported("the file is not a JPEG")));
    }

    let work = turn.start().await?;
    work.status("Reading the photo.").await?;
    let photo = match spawn_blocking(move || picture::read(&file)).await? {
        Ok(photo) => photo,
        Err(error) => return Ok(work.ask(format!("Please send another photo: {error}"))),
    };
    work.status("Finding the products.").await?;
    let copy = photo.clone();
    let found = match yolo {
        None => spawn_blocking(move || heuristic::detect(&copy)).await?,
        Some(yolo) => tokio::select! {
            () = work.canceled() => return Ok(work.cancel("Canceled.")),
            found = yolo.detect(copy) => match found {
                Ok(found) => found,
                Err(error) => return Ok(work.fail(format!("The detector failed: {error}"))),
            },
        },
    };
    if found.shelves.is_empty() {
        return Ok(work.ask("I see no shelf. Please send a photo taken straight on."));
    }

    let report = Report::new(found, photo.width(), photo.height());
    let summary = format!(
        "{} products, {} empty facings.",
        report.products.len(),
        report.empty_facings.len()
    );
    if request.accepts(JSON) {
        let data = Part::data(serde_json::to_value(&report)?).with_media_type(JSON);
        work.add("shelf-report", data).await?;
    }
    if request.accepts(JPEG) {
        work.status("Marking up the photo.").await?;
        let marked = spawn_blocking(move || picture::write(&picture::annotate(photo, &report)));
        let file = Part::raw(marked.await??).with_media_type(JPEG).with_filename("annotated.jpg");
        work.add("annotated-photo", file).await?;
    }
    Ok(work.complete_with(summary))
}
