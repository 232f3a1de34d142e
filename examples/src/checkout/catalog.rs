//! What the shop sells.

use super::problem::Problem;

pub(super) const CURRENCY: &str = "EUR";

#[derive(Debug)]
pub(super) struct Product {
    pub(super) id: &'static str,
    pub(super) title: &'static str,
    /// In cents, with tax.
    pub(super) price: u32,
    pub(super) opening_stock: u32,
}

static PRODUCTS: [Product; 3] = [
    Product { id: "sencha", title: "Sencha, 100 g", price: 650, opening_stock: 500 },
    Product { id: "assam", title: "Assam, 250 g", price: 890, opening_stock: 500 },
    Product { id: "teapot", title: "Iron teapot", price: 4200, opening_stock: 3 },
];

pub(super) fn find(id: &str) -> Result<&'static Product, Problem> {
    PRODUCTS.iter().find(|product| product.id == id).ok_or_else(|| {
        Problem::recoverable("item_unavailable", format!("We sell only {}.", describe()))
    })
}

/// Each product's id and price, for people.
pub(super) fn describe() -> String {
    let describe = |product: &Product| format!("{} ({})", product.id, money(product.price.into()));
    PRODUCTS.iter().map(describe).collect::<Vec<_>>().join(", ")
}

pub(super) fn money(cents: u64) -> String {
    format!("{}.{:02} {CURRENCY}", cents / 100, cents % 100)
}
