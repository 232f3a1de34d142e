//! The platforms that may shop here, and what their profiles say they can do.
//!
//! A request names its profile by URL. Only URLs that the operator listed are fetched, so a caller
//! cannot aim the shop at another host, or grow the cache.

use std::collections::HashMap;
use std::fmt::Display;
use std::net::IpAddr;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use a2akit::{Error, Result};
use regex_lite::Regex;
use reqwest::Url;
use reqwest::redirect::Policy;
use serde::Deserialize;
use tokio::sync::Mutex;

use super::profile::{CHECKOUT, VERSION};

const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_PROFILE_BYTES: usize = 64 * 1024;
const KEEP_PROFILE: Duration = Duration::from_secs(60);
const KEEP_FAILURE: Duration = Duration::from_secs(5);

/// The known platforms.
#[derive(Debug)]
pub struct Platforms {
    known: Vec<Platform>,
    http: reqwest::Client,
}

#[derive(Debug)]
pub(super) struct Platform {
    url: Url,
    /// Locked during a fetch, so that requests share it.
    cached: Mutex<Option<Cached>>,
}

#[derive(Debug)]
struct Cached {
    result: Result<Negotiated>,
    until: Instant,
}

/// What both sides can do. The shop has one capability at one version, so it is that or nothing.
#[derive(Clone, Copy, Debug)]
pub(super) enum Negotiated {
    Checkout,
    Nothing,
}

impl Platforms {
    /// From the URLs of their profiles. UCP requires HTTPS; for trials, loopback may use HTTP.
    pub fn new(urls: &[String]) -> a2akit::prelude::Result<Self> {
        let known = urls.iter().map(|url| Platform::new(url)).collect::<Result<_>>()?;
        let http = reqwest::Client::builder().redirect(Policy::none()).no_proxy();
        Ok(Self { known, http: http.timeout(FETCH_TIMEOUT).build()? })
    }

    /// The platform that a `UCP-Agent` header names.
    pub(super) fn named_by(&self, header: Option<&str>) -> Result<&Platform> {
        let invalid = |problem| refusal("invalid_profile_url", problem);
        let url = header.and_then(profile_url).ok_or_else(|| invalid("send profile=\"URL\""))?;
        let platform = self.known.iter().find(|platform| platform.url == url);
        platform.ok_or_else(|| invalid("this shop does not know that platform"))
    }

    pub(super) async fn negotiate(&self, platform: &Platform) -> Result<Negotiated> {
        let mut cached = platform.cached.lock().await;
        if let Some(fresh) = cached.as_ref().filter(|cached| Instant::now() < cached.until) {
            return fresh.result.clone();
        }
        let result = self.fetch(&platform.url).await.and_then(|json| read_profile(&json));
        let keep = if result.is_ok() { KEEP_PROFILE } else { KEEP_FAILURE };
        *cached = Some(Cached { result: result.clone(), until: Instant::now() + keep });
        result
    }

    async fn fetch(&self, url: &Url) -> Result<Vec<u8>> {
        let unreachable = |error: reqwest::Error| refusal("profile_unreachable", error);
        let mut response = self.http.get(url.clone()).send().await.map_err(unreachable)?;
        if !response.status().is_success() {
            return Err(refusal("profile_unreachable", format!("got {}", response.status())));
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            if body.len() + chunk.len() > MAX_PROFILE_BYTES {
                return Err(refusal(
                    "profile_malformed",
                    format!("over {MAX_PROFILE_BYTES} bytes"),
                ));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }
}

impl Platform {
    fn new(text: &str) -> Result<Self> {
        let url = Url::parse(text).map_err(|error| Error::invalid(text, error))?;
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let is_loopback = host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
        let is_safe = url.scheme() == "https" || (url.scheme() == "http" && is_loopback);
        if !is_safe {
            return Err(Error::invalid(text, "must be HTTPS, or HTTP to a loopback address"));
        }
        Ok(Self { url, cached: Mutex::default() })
    }

    pub(super) fn url(&self) -> &str {
        self.url.as_str()
    }
}

/// The `profile` of an RFC 8941 dictionary, in which the last of a repeated key counts.
fn profile_url(header: &str) -> Option<Url> {
    // A member ends at the first comma outside quotes.
    static MEMBER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"("([^"\\]|\\.)*"|[^,"])+"#).expect("a valid pattern"));
    let members = MEMBER.find_iter(header).map(|member| member.as_str().trim());
    let value = members.filter_map(|member| member.strip_prefix("profile=")).last()?;
    let (url, _parameters) = value.strip_prefix('"')?.split_once('"')?;
    Url::parse(url).ok()
}

fn read_profile(json: &[u8]) -> Result<Negotiated> {
    #[derive(Deserialize)]
    struct Profile<T> {
        ucp: T,
    }
    #[derive(Deserialize)]
    struct Versioned {
        version: String,
    }
    #[derive(Deserialize)]
    struct Capable {
        #[serde(default)]
        capabilities: HashMap<String, Vec<Versioned>>,
    }

    let malformed = |error: serde_json::Error| refusal("profile_malformed", error);
    // The version comes first, since other versions lay out their capabilities differently.
    let profile: Profile<Versioned> = serde_json::from_slice(json).map_err(malformed)?;
    if profile.ucp.version != VERSION {
        return Err(refusal("version_unsupported", format!("this shop speaks only {VERSION}")));
    }
    let profile: Profile<Capable> = serde_json::from_slice(json).map_err(malformed)?;
    let mut offers = profile.ucp.capabilities.get(CHECKOUT).into_iter().flatten();
    let is_shared = offers.any(|offer| offer.version == VERSION);
    Ok(if is_shared { Negotiated::Checkout } else { Negotiated::Nothing })
}

/// UCP gives these errors no A2A form, so they are InvalidParams with UCP's code in the message.
fn refusal(code: &str, problem: impl Display) -> Error {
    Error::invalid("UCP-Agent", format!("{code}: {:.200}", problem.to_string()))
}
