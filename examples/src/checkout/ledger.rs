//! The rules of a sale: what each action does to a checkout, the stock and the orders.

use std::collections::HashMap;

use a2akit::new_id;

use super::action::Action;
use super::catalog::{self, Product};
use super::payment::Payment;
use super::problem::Problem;
use super::session::{Phase, Session};

#[derive(Debug, Default)]
pub(super) struct Ledger {
    /// Units, by product id.
    sold: HashMap<&'static str, u32>,
    /// By order id. Each order takes some stock, so the opening stock bounds them.
    pub(super) receipts: HashMap<String, String>,
}

impl Ledger {
    /// An action that fails changes nothing.
    pub(super) fn apply(&mut self, action: Action, session: &mut Session) -> Result<(), Problem> {
        match action {
            Action::Get => {}
            _ if session.phase != Phase::Open => {
                let content = "This checkout has ended. Begin another with add_to_checkout.";
                return Err(Problem::unrecoverable("checkout_ended", content));
            }
            Action::Add { product_id, quantity } => {
                let product = catalog::find(&product_id)?;
                let wanted = session.quantity_of(product).saturating_add(quantity);
                self.check_stock(product, wanted)?;
                session.set_quantity(product, wanted);
            }
            Action::Remove(product_id) => session.set_quantity(catalog::find(&product_id)?, 0),
            Action::SetBuyer(buyer) => session.buyer = Some(buyer),
            Action::Complete(payment) => self.place_order(session, &payment)?,
            Action::Cancel => session.phase = Phase::Canceled,
        }
        Ok(())
    }

    fn place_order(&mut self, session: &mut Session, payment: &Payment) -> Result<(), Problem> {
        if !session.gaps().is_empty() {
            return Err(Problem::recoverable("not_ready", "Supply what is missing, then pay."));
        }
        // A checkout reserves nothing, so another may have taken the stock.
        for line in &session.lines {
            self.check_stock(line.product, line.quantity)?;
        }
        payment.charge()?;
        let mut receipt = String::new();
        for line in &session.lines {
            *self.sold.entry(line.product.id).or_default() += line.quantity;
            receipt += &format!("{} x {}\n", line.quantity, line.product.title);
        }
        receipt += &format!("Total: {}\n", catalog::money(session.total()));
        let order_id = new_id();
        self.receipts.insert(order_id.clone(), receipt);
        session.phase = Phase::Completed { order_id };
        Ok(())
    }

    fn check_stock(&self, product: &Product, wanted: u32) -> Result<(), Problem> {
        let left = product.opening_stock - self.sold.get(product.id).unwrap_or(&0);
        if wanted > left {
            let content = format!("{}: {wanted} wanted, but {left} in stock.", product.id);
            return Err(Problem::recoverable("out_of_stock", content));
        }
        Ok(())
    }
}
