//! An issuer's keys, fetched when they are first needed and again as they rotate.

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{Error, ErrorKind, Result};
use tokio::time::Instant;
use url::Url;

use crate::KeySet;
use crate::provider::{self, PlainHttp, Provider};

/// How long past their refresh keys still serve while the issuer cannot be reached.
const STALE: Duration = Duration::from_secs(3600);

pub(super) enum Source {
    Fixed(Arc<KeySet>),
    Url(Url),
    /// The discovery document, and the issuer that it must name.
    Discovery(Url, String),
}

pub(super) struct KeyCache {
    pub(super) source: Source,
    pub(super) provider: Provider,
    pub(super) plain_http: PlainHttp,
    pub(super) soonest: Duration,
    pub(super) latest: Duration,
    fetched: parking_lot::RwLock<Option<(Arc<KeySet>, Instant)>>,
    /// When the last fetch began or ended. Held during one, so that there is one at a time.
    tried: tokio::sync::Mutex<Option<Instant>>,
}

impl KeyCache {
    pub(super) fn new(source: Source, plain_http: PlainHttp) -> Self {
        Self {
            source,
            provider: Provider::new(None),
            plain_http,
            soonest: Duration::from_secs(10),
            latest: Duration::from_secs(600),
            fetched: None.into(),
            tried: None.into(),
        }
    }

    /// The keys, fetched again if they are old or lack `id`, unless that was tried just now.
    pub(super) async fn holding(&self, id: Option<&str>) -> Result<Arc<KeySet>> {
        if let Source::Fixed(keys) = &self.source {
            return Ok(keys.clone());
        }
        let usable = self.latest.saturating_add(STALE);
        let known = |age| self.younger_than(age).filter(|keys| id.is_none_or(|id| keys.has(id)));
        if let Some(keys) = known(self.latest) {
            return Ok(keys);
        }
        let mut tried = match (self.tried.try_lock(), known(usable)) {
            (Ok(tried), _) => tried,
            (Err(_), Some(keys)) => return Ok(keys),
            (Err(_), None) => self.tried.lock().await,
        };
        if tried.is_none_or(|at| at.elapsed() >= self.soonest) {
            // Set first, so that callers who hang up cannot start one fetch after another.
            *tried = Some(Instant::now());
            if let Err(error) = Box::pin(self.refresh()).await {
                tracing::warn!(%error, "could not fetch the token issuer's keys");
            }
            *tried = Some(Instant::now());
        }
        self.younger_than(usable).ok_or_else(|| {
            Error::new(ErrorKind::Unavailable, "the token issuer's keys could not be fetched")
                .with_retry_after(self.soonest)
        })
    }

    /// Fetches the keys now, whenever that was last tried.
    pub(super) async fn refresh(&self) -> Result<()> {
        let keys = self.fetch().await?;
        *self.fetched.write() = Some((keys, Instant::now()));
        Ok(())
    }

    fn younger_than(&self, age: Duration) -> Option<Arc<KeySet>> {
        let fetched = self.fetched.read();
        fetched.as_ref().filter(|(_, at)| at.elapsed() < age).map(|(keys, _)| keys.clone())
    }

    async fn fetch(&self) -> Result<Arc<KeySet>> {
        let url = match &self.source {
            Source::Fixed(keys) => return Ok(keys.clone()),
            Source::Url(url) => url.clone(),
            Source::Discovery(url, issuer) => {
                let document = self.provider.get(url).await?;
                check_name(issuer, document["issuer"].as_str())?;
                self.plain_http.url_in(&document, "jwks_uri")?
            }
        };
        KeySet::from_value(&self.provider.get(&url).await?).map(Arc::new)
    }
}

/// OpenID Connect Discovery §4.3: the document names exactly the issuer that it was found by.
fn check_name(ours: &str, theirs: Option<&str>) -> Result<()> {
    let problem = match theirs {
        Some(theirs) if theirs == ours => return Ok(()),
        Some(theirs) => {
            let differs_by_slash = theirs.trim_end_matches('/') == ours.trim_end_matches('/');
            let mend = match differs_by_slash {
                true => "the final slash counts, so give that name exactly",
                false => "give that name, and the keys' own URL if it cannot be reached from here",
            };
            let theirs = provider::quote(theirs);
            format!("is {ours:?}, but its discovery document says {theirs:?}; {mend}")
        }
        None => "is not in the discovery document".into(),
    };
    Err(Error::invalid("issuer", problem))
}
