//! A card's JSON as it was written, even where it is not fit to be read as a card.

use a2akit::{Error, ErrorKind, Limits};
use anyhow::ensure;
use url::Url;

use crate::call::failure::Failure;
use crate::call::target::{self, Reference, Target};

const WELL_KNOWN: [&str; 2] = [".well-known", "agent-card.json"];

pub(super) async fn read(target: &Target) -> anyhow::Result<String> {
    let url = match target.reference()? {
        Reference::File(path) => return Ok(target::read_card_text(&path)?),
        Reference::Runtime(_) => {
            let refusal = Failure::usage("a runtime's card cannot be checked in place");
            return Err(refusal
                .hint("save it with `a2akit card get -o json`, and check the file")
                .into());
        }
        Reference::Url(url) => {
            Url::parse(&url).map_err(|it| Failure::usage(format!("-a: {it}")))?
        }
    };
    let mut place = url.clone();
    if let Some(mut path) =
        place.path_segments_mut().ok().filter(|_| !url.path().ends_with(".json"))
    {
        path.pop_if_empty().extend(&target.tenant).extend(WELL_KNOWN);
    }
    let limits = Limits::default();
    let client = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .timeout(limits.body_timeout);
    let client = target
        .credentials
        .tls()?
        .into_iter()
        .fold(client, |it, tls| it.tls_backend_preconfigured(tls));
    let version = target.a2a_version.unwrap_or_default().to_string();
    let request = client.build()?.get(place.clone()).header("a2a-version", version);
    let request =
        target.headers()?.into_iter().fold(request, |it, (name, value)| it.header(name, value));

    let shown = format!("{}{}", place.origin().ascii_serialization(), place.path());
    let unreachable = |error: reqwest::Error| {
        let cause = anyhow::Error::from(error.without_url());
        Error::new(ErrorKind::Unreachable, format!("cannot read {shown}: {cause:#}"))
    };
    let mut response = request.send().await.map_err(unreachable)?;
    let answer = format!("{shown} answers {}", response.status());
    match response.status().as_u16() {
        200 => {}
        status @ (401 | 403) => {
            return Err(Error::new(ErrorKind::from_http_status(status), answer).into());
        }
        _ => return Err(Failure::card_not_found(answer).into()),
    }
    let mut json = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        json.extend_from_slice(&chunk);
        ensure!(json.len() <= limits.card_bytes, Failure::card_invalid("the card is over 1 MiB"));
    }
    let json =
        String::from_utf8(json).map_err(|_| Failure::card_invalid("the card is not UTF-8"))?;
    Ok(json.trim_start_matches('\u{feff}').into())
}
