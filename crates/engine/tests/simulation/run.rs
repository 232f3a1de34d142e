//! One seed, from the start of its replicas to its report.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{Arc, Once};

use a2akit_engine::store::Store;
use futures_util::future::join_all;
use rand::RngExt;

use crate::cluster::{Cluster, REPLICAS};
use crate::world::{Millis, WEBHOOKS_PER_TASK, World, sleep};
use crate::{callers, checks, faults};

/// Far longer than any task needs, even behind all the others in a queue.
const DEADLINE: Millis = 180_000;

pub(crate) struct Report {
    pub(crate) story: Vec<String>,
    pub(crate) violations: Vec<String>,
}

thread_local! {
    /// The engine catches panics and carries on, so a check could otherwise miss one of its own.
    static PANICKED: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn simulate(seed: u64) -> Report {
    note_panics();
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().start_paused(true).build().unwrap();
    let mut report = runtime.block_on(run(seed));
    if PANICKED.take() {
        report.violations.push("panic: there was one that the seed did not plan".into());
    }
    report
}

fn note_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            PANICKED.set(true);
            print(panic);
        }));
    });
}

async fn run(seed: u64) -> Report {
    let world = Arc::new(World::new(seed));
    world.tell(format_args!("{:?}", world.rules));
    let cluster = Arc::new(Cluster::start(world.clone()));
    let tasks = world.dice("tasks").random_range(2..9);
    let callers = (0..tasks).map(|task| callers::converse(cluster.clone(), task));
    let faults = (0..REPLICAS).map(|place| faults::afflict(cluster.clone(), place));

    let everything = async {
        tokio::join!(biased; join_all(callers), join_all(faults));
        while !is_at_rest(&world).await {
            sleep(250).await;
        }
        // The hook of the last ending.
        sleep(500).await;
    };
    tokio::select! {
        biased;
        () = everything => {}
        () = sleep(DEADLINE) => world.violation("stuck: a call, task or webhook never ended".into()),
    }
    compare_with_database(&world).await;

    let broken = checks::all(&world);
    let record = &mut *world.record.lock();
    record.violations.extend(broken);
    Report { story: record.story.clone(), violations: record.violations.clone() }
}

async fn is_at_rest(world: &World) -> bool {
    let queue = world.database.queue().expect("the memory store has a queue");
    let is_delivered = queue.pending_deliveries().await.unwrap() == 0;
    let record = world.record.lock();
    let mut heads = record.tasks.values().filter_map(|task| task.head());
    is_delivered && heads.all(|head| head.state.is_terminal())
}

/// What only the database can tell: its snapshots, and how many webhooks a task has.
async fn compare_with_database(world: &World) {
    let numbers = world.record.lock().numbers.clone();
    let keys: BTreeMap<_, _> = numbers.into_iter().map(|(key, number)| (number, key)).collect();
    for (number, key) in keys {
        let stored = world.database.load(&key).await.unwrap().map(|stored| stored.task);
        let logged = world.record.lock().stored(&key).map(|task| task.as_of(task.log.len()));
        if stored != logged {
            world.violation(format!("lost: t{number} is stored as {stored:?}, unlike its log"));
        }
        // A store of the first release cannot count and add in one step.
        let webhooks = world.database.webhooks(&key).await.unwrap().unwrap_or_default().len();
        if webhooks > WEBHOOKS_PER_TASK && !world.rules.released_store {
            world.violation(format!("limit: t{number} has {webhooks} webhooks"));
        }
    }
}
