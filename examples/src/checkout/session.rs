//! One checkout session, and its form in UCP's JSON.

use std::time::Duration;

use a2akit::{Timestamp, new_id};
use serde_json::{Value, json};

use super::action::Buyer;
use super::catalog::{CURRENCY, Product};
use super::problem::Problem;
use super::profile;

/// What UCP assumes of a checkout that states no `expires_at`.
const LIFETIME: Duration = Duration::from_secs(6 * 3600);

#[derive(Debug)]
pub(super) struct Session {
    id: String,
    began: Timestamp,
    pub(super) phase: Phase,
    /// At most one for each product.
    pub(super) lines: Vec<Line>,
    pub(super) buyer: Option<Buyer>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Phase {
    Open,
    Completed { order_id: String },
    Canceled,
}

#[derive(Debug)]
pub(super) struct Line {
    pub(super) product: &'static Product,
    pub(super) quantity: u32,
}

impl Session {
    pub(super) fn new(began: Timestamp) -> Self {
        Self { id: new_id(), began, phase: Phase::Open, lines: Vec::new(), buyer: None }
    }

    pub(super) fn has_expired(&self, now: Timestamp) -> bool {
        now.since(self.began) >= LIFETIME
    }

    pub(super) fn quantity_of(&self, product: &Product) -> u32 {
        let line = self.lines.iter().find(|line| line.product.id == product.id);
        line.map_or(0, |line| line.quantity)
    }

    pub(super) fn set_quantity(&mut self, product: &'static Product, quantity: u32) {
        match self.lines.iter_mut().find(|line| line.product.id == product.id) {
            Some(line) => line.quantity = quantity,
            None => self.lines.push(Line { product, quantity }),
        }
        self.lines.retain(|line| line.quantity > 0);
    }

    pub(super) fn total(&self) -> u64 {
        self.lines.iter().map(Line::total).sum()
    }

    /// What the platform must still supply before it can pay.
    pub(super) fn gaps(&self) -> Vec<Problem> {
        let mut gaps = Vec::new();
        if self.lines.is_empty() {
            gaps.push(Problem::missing("$.line_items", "Add a product with add_to_checkout."));
        }
        if self.buyer.is_none() {
            gaps.push(Problem::missing("$.buyer.email", "Give an email address with set_buyer."));
        }
        gaps
    }

    /// UCP's checkout object. `problem` is why the last action failed, if it did.
    pub(super) fn to_json(&self, origin: &str, problem: Option<Problem>) -> Value {
        let gaps = if self.phase == Phase::Open { self.gaps() } else { Vec::new() };
        let status = match self.phase {
            Phase::Open if gaps.is_empty() => "ready_for_complete",
            Phase::Open => "incomplete",
            Phase::Completed { .. } => "completed",
            Phase::Canceled => "canceled",
        };
        let messages: Vec<Problem> = problem.into_iter().chain(gaps).collect();
        let mut checkout = json!({
            "ucp": profile::metadata(),
            "id": self.id,
            "status": status,
            "currency": CURRENCY,
            "line_items": self.lines.iter().map(Line::to_json).collect::<Value>(),
            "totals": totals(self.total()),
            "messages": messages,
            "links": [{ "type": "terms_of_service", "url": format!("{origin}/terms") }],
        });
        if let Some(buyer) = &self.buyer {
            checkout["buyer"] = json!(buyer);
        }
        if let Phase::Completed { order_id } = &self.phase {
            let permalink = format!("{origin}/orders/{order_id}");
            checkout["order"] = json!({ "id": order_id, "permalink_url": permalink });
        }
        checkout
    }
}

impl Line {
    fn total(&self) -> u64 {
        u64::from(self.product.price) * u64::from(self.quantity)
    }

    fn to_json(&self) -> Value {
        let Product { id, title, price, .. } = self.product;
        json!({
            "id": format!("line-{id}"),
            "item": { "id": id, "title": title, "price": price },
            "quantity": self.quantity,
            "totals": totals(self.total()),
        })
    }
}

/// Prices include tax and delivery, so the two are equal.
fn totals(amount: u64) -> Value {
    json!([{ "type": "subtotal", "amount": amount }, { "type": "total", "amount": amount }])
}
