//! Addressing a runtime: its ARN or URL, and a session.

use std::str::FromStr;

use a2akit_core::{Error, Result, new_id};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A runtime to call, and the session to call it in. Parse it from an ARN or an invocation URL.
///
/// Each session has an instance of its own, so a task is found again only in the session that began
/// it. Parsing makes a new session, and clones share it.
///
/// ```
/// # use a2akit_agentcore::Runtime;
/// let runtime: Runtime = "arn:aws:bedrock-agentcore:us-west-2:111122223333:runtime/calc-A1".parse()?;
/// assert_eq!(
///     runtime.url(),
///     "https://bedrock-agentcore.us-west-2.amazonaws.com/runtimes/\
///      arn%3Aaws%3Abedrock-agentcore%3Aus-west-2%3A111122223333%3Aruntime%2Fcalc-A1/invocations/"
/// );
/// # Ok::<(), a2akit_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Runtime {
    url: Url,
    region: String,
    session_id: String,
}

impl Runtime {
    /// Whether `text` is meant as a runtime: any ARN, or a URL with the path of an invocation.
    pub fn is_named_by(text: &str) -> bool {
        text.trim().starts_with("arn:") || text.parse::<Self>().is_ok()
    }

    /// Goes on in a session that exists already. Its id has 33 to 256 characters.
    pub fn with_session_id(mut self, id: &str) -> Result<Self> {
        if !(33..=256).contains(&id.len()) || !id.bytes().all(|byte| byte.is_ascii_graphic()) {
            let problem = "must be 33 to 256 ASCII characters with no space, as a UUID is";
            return Err(Error::invalid("session id", problem));
        }
        self.session_id = id.into();
        Ok(self)
    }

    /// Calls this endpoint of the runtime instead of `DEFAULT`.
    pub fn with_qualifier(mut self, qualifier: &str) -> Self {
        self.url.query_pairs_mut().clear().append_pair("qualifier", qualifier);
        self
    }

    /// The session's id. Keep it, to come back to a task.
    pub fn session_id(&self) -> &str {
        &self.session_id
    }

    /// The region in its ARN.
    pub fn region(&self) -> &str {
        &self.region
    }

    /// Where calls are posted.
    pub fn url(&self) -> &str {
        self.url.as_str()
    }

    /// Where its card is.
    pub fn card_url(&self) -> String {
        let mut url = self.url.clone();
        url.set_path(&format!("{}.well-known/agent-card.json", self.url.path()));
        url.into()
    }
}

impl FromStr for Runtime {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let (url, arn) = match text.starts_with("arn:") {
            true => (None, text.to_owned()),
            false => split_url(text).map(|(url, arn)| (Some(url), arn)).ok_or_else(|| {
                let form = "https://HOST/runtimes/ARN/invocations/";
                Error::invalid("runtime", format!("is neither an ARN nor a URL like {form}"))
            })?,
        };
        let region = region_of(&arn).ok_or_else(|| {
            let form = "arn:aws:bedrock-agentcore:REGION:ACCOUNT:runtime/NAME";
            Error::invalid("runtime", format!("its ARN is not like {form}"))
        })?;
        let suffix = if region.starts_with("cn-") { ".cn" } else { "" };
        let public =
            || Url::parse(&format!("https://bedrock-agentcore.{region}.amazonaws.com{suffix}"));
        let mut url = url.map_or_else(public, Ok).map_err(|why| Error::invalid("runtime", why))?;
        // The final slash matters to clients that resolve the card's path against this URL.
        url.set_path(&format!("/runtimes/{}/invocations/", utf8_percent_encode(&arn, RESERVED)));
        Ok(Self { url, region: region.into(), session_id: new_id() })
    }
}

fn split_url(text: &str) -> Option<(Url, String)> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let (arn, rest) = url.path().strip_prefix("/runtimes/")?.rsplit_once("/invocations")?;
    let arn = percent_encoding::percent_decode_str(arn).decode_utf8().ok()?.into_owned();
    matches!(rest, "" | "/" | "/.well-known/agent-card.json").then_some((url, arn))
}

/// The region becomes part of a host name, so it may hold nothing that a region's name does not.
fn region_of(arn: &str) -> Option<&str> {
    let fields: Vec<_> = arn.splitn(6, ':').collect();
    let ["arn", _, "bedrock-agentcore", region, _, resource] = fields[..] else { return None };
    let plain = region.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    (plain && !region.is_empty() && !resource.strip_prefix("runtime/")?.is_empty())
        .then_some(region)
}
