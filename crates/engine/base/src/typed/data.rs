//! Reading a message's data as a Rust type.

use a2akit_core::{Error, Message};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::schema::decode;
use crate::pause::BadAnswer;
use crate::{Cause, ExecutorError, Request, Result};

impl Request {
    /// The message's first data part, as a `T`.
    ///
    /// Passed on with `?`, data that is missing or does not fit is invalid params on a task's first
    /// message, with its JSON path. On a later message the task stays open, as with
    /// [`Work::ask_again`](crate::Work::ask_again).
    pub fn data<T: DeserializeOwned>(&self) -> Result<T> {
        let read = match data_parts(self.message()).next() {
            Some((index, data)) => decode(data).map_err(|misfit| misfit.to_error(index)),
            None => Err(no_data()),
        };
        read.map_err(|error| {
            if self.is_follow_up() {
                BadAnswer(error.message().into()).into()
            } else {
                ExecutorError::refuse(error)
            }
        })
    }

    /// Whether a later message of the caller's began this turn.
    pub(super) fn is_follow_up(&self) -> bool {
        self.cause() == Cause::Message && !self.is_first_turn()
    }
}

/// Each data part's number among all the parts, and its data.
pub(super) fn data_parts(message: &Message) -> impl Iterator<Item = (usize, &Value)> {
    message.parts.iter().enumerate().filter_map(|(index, part)| Some((index, part.as_data()?)))
}

pub(super) fn no_data() -> Error {
    Error::invalid("message.parts", "needs a data part")
}
