//! The failures for which the command has a code and an exit status of their own.

use std::fmt;

/// Each holds the message.
#[derive(Debug)]
pub enum Fault {
    Usage(String),
    CardNotFound(String),
    /// It is not a well-formed card.
    CardMalformed(String),
    /// It cannot be read or used, for another reason.
    CardInvalid(String),
    CredentialsMissing(String),
}

impl Fault {
    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::Usage(message.into())
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Usage(message)
            | Self::CardNotFound(message)
            | Self::CardMalformed(message)
            | Self::CardInvalid(message)
            | Self::CredentialsMissing(message) => f.write_str(message),
        }
    }
}

impl std::error::Error for Fault {}
