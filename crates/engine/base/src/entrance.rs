//! How one caller's flood of calls gives way to other callers.
//!
//! The runtime serves connections in the order in which they became ready, so a caller with
//! hundreds of busy ones would put all of them ahead of each step of another's call. Here all but
//! a few of its calls wait, asleep. A call holds its place only while it is new, since one that
//! lasts is waiting for its agent.

use std::pin::pin;
use std::sync::OnceLock;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::time::timeout;

const PLACES_A_THREAD: usize = 4;
/// How long a call holds its place, if it is not answered sooner.
const NEW_FOR: Duration = Duration::from_millis(10);
/// After this a call begins with no place: giving way never refuses one.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

/// The places for one caller's new calls.
#[derive(Default)]
pub(crate) struct Entrance {
    /// Made on first use, since an agent may be built before there is a runtime.
    places: OnceLock<Semaphore>,
}

impl Entrance {
    pub(crate) async fn pass<T>(&self, call: impl Future<Output = T>) -> T {
        let threads = || Handle::current().metrics().num_workers();
        let places = self.places.get_or_init(|| Semaphore::new(PLACES_A_THREAD * threads()));
        let place = timeout(LONGEST_WAIT, places.acquire()).await;
        // A call that never waits would be over before the next could find the places taken.
        tokio::task::yield_now().await;
        let mut call = pin!(call);
        if let Ok(answer) = timeout(NEW_FOR, &mut call).await {
            return answer;
        }
        drop(place);
        call.await
    }
}
