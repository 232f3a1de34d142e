//! What a platform asks for, read from a message's data parts. UCP leaves the actions to each shop.

use a2akit::{Error, Message, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::payment::Payment;

pub(super) const NAMES: &str = "add_to_checkout, remove_from_checkout, set_buyer, get_checkout, \
                                complete_checkout or cancel_checkout";
const PAYMENT_KEY: &str = "a2a.ucp.checkout.payment";
const MAX_QUANTITY: u32 = 999;
const MAX_EMAIL_BYTES: usize = 254;

/// One step of a checkout.
pub enum Action {
    /// Adds to the open checkout, or begins one.
    Add {
        /// An id from the catalog.
        product_id: String,
        /// How many more.
        quantity: u32,
    },
    /// Removes the line of the product with this id.
    Remove(String),
    /// Says who is buying.
    SetBuyer(Buyer),
    /// Changes nothing.
    Get,
    /// Pays, and places the order.
    Complete(Payment),
    /// Ends the checkout without an order.
    Cancel,
}

/// As much of a buyer as the shop needs.
#[derive(Debug, Deserialize, Serialize)]
pub struct Buyer {
    email: String,
}

impl Action {
    /// The message's action, or `None` if it has no data.
    pub(super) fn read(message: &Message) -> Result<Option<Self>> {
        if message.parts.iter().all(|part| part.as_data().is_none()) {
            return Ok(None);
        }
        let data = Data::holding("action", message)?;
        Ok(Some(match data.field::<String>("action")?.as_str() {
            "add_to_checkout" => {
                Self::Add { product_id: data.field("product_id")?, quantity: quantity(&data)? }
            }
            "remove_from_checkout" => Self::Remove(data.field("product_id")?),
            "set_buyer" => Self::SetBuyer(buyer(&data)?),
            "get_checkout" => Self::Get,
            "complete_checkout" => Self::Complete(payment(message)?),
            "cancel_checkout" => Self::Cancel,
            _ => return Err(data.invalid("action", &format!("must be {NAMES}"))),
        }))
    }
}

fn quantity(data: &Data) -> Result<u32> {
    // A client that holds its data in protobuf may write 2 as 2.0.
    let number: f64 = data.field("quantity")?;
    if number.fract() != 0.0 || !(1.0..=f64::from(MAX_QUANTITY)).contains(&number) {
        let problem = format!("must be a whole number from 1 to {MAX_QUANTITY}");
        return Err(data.invalid("quantity", &problem));
    }
    Ok(number as u32)
}

fn buyer(data: &Data) -> Result<Buyer> {
    let buyer: Buyer = data.field("buyer")?;
    let (name, domain) = buyer.email.split_once('@').unwrap_or_default();
    if name.is_empty() || domain.is_empty() || buyer.email.len() > MAX_EMAIL_BYTES {
        let problem = format!("must be an email address of at most {MAX_EMAIL_BYTES} bytes");
        return Err(data.invalid("buyer.email", &problem));
    }
    Ok(buyer)
}

/// UCP's schema has a list of instruments, but one of its examples sends a bare instrument.
fn payment(message: &Message) -> Result<Payment> {
    let data = Data::holding(PAYMENT_KEY, message)?;
    if data.value[PAYMENT_KEY].get("handler_id").is_some() {
        return Ok(Payment { instruments: vec![data.field(PAYMENT_KEY)?] });
    }
    data.field(PAYMENT_KEY)
}

/// A data part, with its place in the message for errors to name.
struct Data<'a> {
    index: usize,
    value: &'a Value,
}

impl<'a> Data<'a> {
    /// The one data part that has this key.
    fn holding(key: &str, message: &'a Message) -> Result<Self> {
        let parts = message.parts.iter().enumerate();
        let mut holders = parts
            .filter_map(|(index, part)| Some(Self { index, value: part.as_data()? }))
            .filter(|data| data.value.get(key).is_some());
        match (holders.next(), holders.next()) {
            (Some(only), None) => Ok(only),
            _ => Err(Error::invalid("message.parts", format!("needs one data part with {key:?}"))),
        }
    }

    fn field<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        let value = self.value.get(key).ok_or_else(|| self.invalid(key, "is missing"))?;
        // serde quotes the bad value, which may be long.
        T::deserialize(value)
            .map_err(|error| self.invalid(key, &format!("{:.200}", error.to_string())))
    }

    fn invalid(&self, key: &str, problem: &str) -> Error {
        Error::invalid(format!("message.parts[{}].data.{key}", self.index), problem)
    }
}
