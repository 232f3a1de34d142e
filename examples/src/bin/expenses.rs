//! `expenses [ADDRESS [STORE]]`, with `EMPLOYEE_TOKEN` and `MANAGER_TOKEN` set. Processes with the
//! same store are replicas. Each notice for the managers is printed as a line of JSON.

use std::sync::Arc;
use std::time::Duration;

use a2akit::SqlStore;
use a2akit::auth::Secrets;
use a2akit::prelude::*;
use a2akit_examples::expenses::{self, Managers, Notice, employee, manager};

#[tokio::main]
async fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let address = arguments.next().unwrap_or("127.0.0.1:9004".into());
    let store = SqlStore::open(&arguments.next().unwrap_or("sqlite:expenses.db".into())).await?;

    let token = |name| std::env::var(name).map_err(|_| format!("set {name} to a bearer token"));
    let erin = token("EMPLOYEE_TOKEN")?;
    let maria = token("MANAGER_TOKEN")?;
    let staff = Secrets::bearer().allow(&erin, employee("erin")).allow(&maria, manager("maria"));
    let managers = Managers {
        notify: Arc::new(|notice: Notice| println!("{}", serde_json::json!(notice))),
        remind_after: Duration::from_secs(24 * 3600),
    };

    let server = expenses::server(staff, managers).store(Arc::new(store)).bind(address).await?;
    eprintln!("Listening on {}", server.url());
    Ok(server.until_signal().await?)
}
