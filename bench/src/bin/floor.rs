//! The floor: axum reads the request and answers with the bytes of a file.
//!
//! Usage: `floor jsonrpc|rest|grpc REPLY_FILE`

use std::convert::Infallible;

use anyhow::Context;
use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use axum::routing::post;
use bytes::Bytes;
use http_body_util::{BodyExt, Full};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mut args = std::env::args().skip(1);
    let grpc = args.next().context("name a binding")? == "grpc";
    let reply = Bytes::from(std::fs::read(args.next().context("name a file")?)?);
    let answer = move |_request: Bytes| async move {
        if !grpc {
            return ([(CONTENT_TYPE, "application/json")], Body::from(reply));
        }
        let ok = (HeaderName::from_static("grpc-status"), HeaderValue::from_static("0"));
        let trailers = async { Some(Ok::<_, Infallible>(HeaderMap::from_iter([ok]))) };
        ([(CONTENT_TYPE, "application/grpc")], Body::new(Full::new(reply).with_trailers(trailers)))
    };
    a2akit_bench::serve_axum(axum::Router::new().fallback(post(answer))).await
}
