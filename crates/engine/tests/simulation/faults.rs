//! What goes wrong with a replica. Each has its own faults, one after another, and each one passes.

use std::sync::Arc;
use std::time::Duration;

use rand::RngExt;

use crate::cluster::{Cluster, Replica};
use crate::plan::Tenant;
use crate::process::{Link, Process};
use crate::record::{Trouble, TroubleKind};
use crate::world::{LEASE, Millis, UNHOSTED_TIMEOUT, World, sleep};

/// No fault begins after this.
const LAST_FAULT: Millis = 6_000;

pub(crate) async fn afflict(cluster: Arc<Cluster>, place: usize) {
    let world = &cluster.world;
    let mut dice = world.dice(("faults", place));
    // In some runs faults are rare, so that a task which fails has no excuse.
    let longest_calm = [1_000, 3_000, 8_000, 30_000][world.dice("calm").random_range(0..4)];
    loop {
        let calm = dice.random_range(100..longest_calm);
        if world.now() + calm > LAST_FAULT {
            return;
        }
        sleep(calm).await;
        let replica = cluster.replica(place);
        let process = &*replica.process;
        let length = dice.random_range(10..2 * LEASE);
        let tenant = Tenant::ALL[dice.random_range(0..Tenant::ALL.len())];
        match dice.random_range(0..14) {
            0 | 1 => {
                crash(world, process);
                sleep(length).await;
                cluster.restart(place);
            }
            2 => {
                shut_down(world, &replica, length / 4).await;
                cluster.restart(place);
            }
            // A rolling deploy: the new process does not have every tenant yet.
            3 => {
                shut_down(world, &replica, 0).await;
                lack(world, &cluster.restart(place).process, tenant, length).await;
            }
            4 => lack(world, process, tenant, length).await,
            5 => lack(world, process, tenant, 2 * UNHOSTED_TIMEOUT).await,
            6 => disturb(world, process, Link::Refused, length).await,
            7 => disturb(world, process, Link::Silent, length).await,
            8 => process.condition.lock().store_panics = true,
            9 => process.condition.lock().tenants_panic = true,
            _ => disturb(world, process, Link::Flaky, LEASE / 3).await,
        }
    }
}

fn crash(world: &World, process: &Process) {
    world.tell(format_args!("{process} crashes"));
    record(world, process, TroubleKind::Outage, Millis::MAX);
    process.dead.cancel();
}

async fn shut_down(world: &World, Replica { process, engine }: &Replica, grace: Millis) {
    world.tell(format_args!("{process} shuts down, with {grace} ms of grace"));
    record(world, process, TroubleKind::Outage, Millis::MAX);
    engine.shutdown(Duration::from_millis(grace)).await;
    world.tell(format_args!("{process} exits"));
    process.dead.cancel();
}

async fn lack(world: &World, process: &Process, tenant: Tenant, length: Millis) {
    world.tell(format_args!("{process} lacks the tenant {} for {length} ms", tenant.name()));
    record(world, process, TroubleKind::Lacks(tenant), length);
    process.condition.lock().lacks.insert(tenant);
    sleep(length).await;
    process.condition.lock().lacks.remove(&tenant);
}

async fn disturb(world: &World, process: &Process, link: Link, length: Millis) {
    world.tell(format_args!("{process}'s link is {link:?} for {length} ms"));
    let kind = if link == Link::Flaky { TroubleKind::Flaky } else { TroubleKind::Outage };
    record(world, process, kind, length);
    process.condition.lock().link = link;
    sleep(length).await;
    process.condition.lock().link = Link::Sound;
}

fn record(world: &World, process: &Process, kind: TroubleKind, length: Millis) {
    let from = world.now();
    let until = from.saturating_add(length);
    world.record.lock().troubles.push(Trouble { process: process.number, kind, from, until });
}
