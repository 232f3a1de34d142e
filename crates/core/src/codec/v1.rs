//! The JSON of A2A 1, which is the model's own.

use super::{Conventions, JsonCodec, write};
use crate::v03::{self, SchemeForm};
use crate::{
    AgentCard, Answer, Call, Error, ErrorKind, Event, Operation, Result, StreamItem, Version,
    WriteJson, json,
};

/// The codec of a minor version of A2A 1. They all have the same names and paths.
#[derive(Debug)]
pub struct V1(pub Version);

impl JsonCodec for V1 {
    fn version(&self) -> Version {
        self.0
    }

    fn conventions(&self) -> &'static Conventions {
        &Conventions {
            is_model_json: true,
            has_tenant_field: true,
            has_error_frames: true,
            marks_last_update: false,
            extensions_header: "a2a-extensions",
            heartbeat: ": heartbeat\n\n",
            rest_prefix: "",
            extended_card_path: "/extendedAgentCard",
            no_config_id: None,
        }
    }

    fn method(&self, operation: Operation) -> Option<&'static str> {
        (operation != Operation::Extension).then(|| operation.as_str())
    }

    fn read_call(&self, operation: Operation, json: &[u8]) -> Result<Call> {
        Call::from_json(operation, json)
    }

    fn read_answer(&self, operation: Operation, json: &[u8]) -> Result<Answer> {
        match operation {
            // The extended card is read as leniently as the public one.
            Operation::GetExtendedAgentCard => Ok(Box::new(v03::read_card(json)?).into()),
            _ => Answer::from_json(operation, json),
        }
    }

    fn read_event(&self, json: &[u8]) -> Result<StreamItem> {
        json::from_slice::<Event>(json)
            .map(StreamItem::new)
            .map_err(|error| Error::new(ErrorKind::InvalidAgentResponse, error.message()))
    }

    fn write_call(&self, call: Call, out: &mut Vec<u8>) -> Result<()> {
        write(&call, out)
    }

    fn write_answer(&self, answer: Answer, out: &mut Vec<u8>) -> Result<()> {
        match &answer {
            Answer::Sent(response) => response.write_json(out),
            Answer::Task(task) => task.write_json(out),
            other => write(other, out)?,
        }
        Ok(())
    }

    fn write_event(&self, item: StreamItem, out: &mut Vec<u8>) -> Result<()> {
        item.event.write_json(out);
        Ok(())
    }

    fn write_card(&self, card: &AgentCard, _: SchemeForm, out: &mut Vec<u8>) -> Result<()> {
        write(card, out)
    }
}
