//! The shop's one payment handler. It moves no money: one token pays, and the rest are declined.

use serde::Deserialize;

use super::problem::Problem;

pub(super) const HANDLER_ID: &str = "test_pay";
const GOOD_TOKEN: &str = "approve";

/// The ways to pay that a platform offers. It is not `Debug`, so that no token reaches a log.
#[derive(Deserialize)]
pub struct Payment {
    pub(super) instruments: Vec<Instrument>,
}

#[derive(Deserialize)]
pub(super) struct Instrument {
    handler_id: String,
    #[serde(default)]
    selected: bool,
    credential: Option<Credential>,
}

#[derive(Deserialize)]
struct Credential {
    token: Option<String>,
}

impl Payment {
    pub(super) fn charge(&self) -> Result<(), Problem> {
        let failed = |reason: &str| Problem::recoverable("payment_failed", reason);
        let instrument = self.chosen().ok_or_else(|| failed("Select exactly one instrument."))?;
        if instrument.handler_id != HANDLER_ID {
            return Err(failed(&format!("The only payment handler is {HANDLER_ID}.")));
        }
        match instrument.credential.as_ref().and_then(|credential| credential.token.as_deref()) {
            Some(GOOD_TOKEN) => Ok(()),
            Some(_) => Err(failed("The payment was declined.")),
            None => Err(failed("The instrument has no credential with a token.")),
        }
    }

    /// The only instrument, or the only one that is selected.
    fn chosen(&self) -> Option<&Instrument> {
        let selected: Vec<_> = self.instruments.iter().filter(|it| it.selected).collect();
        match (self.instruments.as_slice(), selected.as_slice()) {
            ([only], _) | (_, &[only]) => Some(only),
            _ => None,
        }
    }
}
