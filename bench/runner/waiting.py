"""The rows on turns that wait in the shared queue, and on tasks that wait for a timer."""

import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing
from datetime import datetime
from statistics import median, quantiles

from .binaries import BIN
from .lines import Line, under
from .rpc import Client, Json
from .servers import LOAD_CORE, OURS, SERVER_CORE, Failure, Server, launch
from .stores import STORES, postgres, postgres_cpu_seconds

CONNECTIONS = 32
DAY_MS = 24 * 3600 * 1000


def demo_server(store: str, *flags: str, core: int = SERVER_CORE) -> AbstractContextManager[Server]:
    listen = ("--listen", "127.0.0.1:0")
    return launch(BIN / "a2akit", "demo-server", *listen, "--store", store, *flags, core=core)


def one_slot_replica(store: str, core: int) -> AbstractContextManager[Server]:
    flags = ("--shared-queue", "--max-running", "1", "--max-queued", "20000")
    return demo_server(store, *flags, core=core)


def send_many(server: Server, text: str, count: int) -> None:
    def send_share(first: int) -> None:
        with closing(Client(server.port)) as client:
            for _ in range(first, count, CONNECTIONS):
                client.send(text, returnImmediately=True)

    with ThreadPoolExecutor(CONNECTIONS) as senders:
        list(senders.map(send_share, range(CONNECTIONS)))


def wait_for_count(server: Server, state: str, count: int, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    with closing(Client(server.port)) as client:
        while (found := client.count(state)) != count:
            if time.monotonic() > deadline:
                raise Failure(f"{found} tasks were {state}, and not {count}")
            time.sleep(0.2)


def occupy(server: Server) -> Json:
    """Fills a replica's one slot until the task is canceled."""
    with closing(Client(server.port)) as client:
        return client.send("tck-cancel", returnImmediately=True)


def queue_start(sends: int = 200) -> Iterator[Line]:
    """A turn that is queued on a busy replica, and run by an idle one, on PostgreSQL."""
    pauses, times = random.Random(0), []
    with postgres() as url, one_slot_replica(url, SERVER_CORE) as busy:
        # The second starts later, so that it cannot be the one that takes this task.
        occupy(busy)
        with one_slot_replica(url, LOAD_CORE), closing(Client(busy.port)) as client:
            for _ in range(sends):
                # At no fixed rhythm, which could fall in step with a replica's polling.
                time.sleep(pauses.uniform(0.02, 0.3))
                began = time.perf_counter()
                task = client.send("hello")
                times.append(1000 * (time.perf_counter() - began))
                if task["status"]["state"] != "TASK_STATE_COMPLETED":
                    raise Failure(f"a queued task ended as {task['status']}")
            wait_for_count(busy, "WORKING", 1, seconds=0)
    work = "A queued turn, run by an idle replica"
    yield under(f"{work}: median time to its answer (ms)", {OURS: median(times)}, 100)
    yield Line(f"{work}: p99 (ms)", {OURS: quantiles(times, n=100, method="inclusive")[-1]})


def cpu_percent(replicas: list[Server], url: str, seconds: float) -> float:
    """What the replicas and their database connections use of one core."""

    def used() -> float:
        return sum(replica.cpu_seconds() for replica in replicas) + postgres_cpu_seconds(url)

    before = used()
    time.sleep(seconds)
    return 100 * (used() - before) / seconds


def queue_idle(turns: int = 10_000, seconds: float = 30) -> Iterator[Line]:
    """The CPU that 10,000 queued turns use while they wait, on two replicas and PostgreSQL."""
    with (
        postgres() as url,
        one_slot_replica(url, SERVER_CORE) as first,
        one_slot_replica(url, LOAD_CORE) as second,
    ):
        occupiers = [occupy(first), occupy(second)]
        empty = cpu_percent([first, second], url, seconds)
        send_many(first, "hello", turns)
        time.sleep(2)
        full = cpu_percent([first, second], url, seconds)
        wait_for_count(first, "SUBMITTED", turns, seconds=0)

        # They must have been alive all that time.
        with closing(Client(first.port)) as client:
            for task in occupiers:
                client.call("CancelTask", {"id": task["id"]})
        wait_for_count(first, "COMPLETED", turns, seconds=600)
    yield Line("Two busy replicas and PostgreSQL, no queue: CPU (% of a core)", {OURS: empty})
    yield under(f"{turns:,} queued turns: CPU above that (% of a core)", {OURS: full - empty}, 1)


def timer_lateness_ms(server: Server, timers: int) -> list[float]:
    """From when each timer was due, counted from its send, to when its task had completed."""
    delays, due = random.Random(0), {}
    with closing(Client(server.port)) as client:
        for _ in range(timers):
            delay_ms = delays.randrange(2_000, 12_000)
            sent = time.time()
            task = client.send(f"wait:{delay_ms}", returnImmediately=True)
            due[task["id"]] = sent + delay_ms / 1000
        wait_for_count(server, "COMPLETED", timers, seconds=60)
        stamps = {id: client.call("GetTask", {"id": id})["status"]["timestamp"] for id in due}
    lateness = [1000 * (datetime.fromisoformat(stamps[id]).timestamp() - due[id]) for id in due]
    # Timestamps are cut to milliseconds.
    if min(lateness) < -2:
        raise Failure(f"a timer fired {-min(lateness):.0f} ms early")
    return lateness


def timers_on(store: str, tasks: int, timers: int) -> Iterator[Line]:
    # The first tenth fills the caches and buffers that any number of tasks would.
    first = tasks // 10
    with STORES[store]() as url, demo_server(url) as server:
        send_many(server, f"wait:{DAY_MS}", first)
        before = server.memory()
        send_many(server, f"wait:{DAY_MS}", tasks - first)
        wait_for_count(server, "WORKING", tasks, seconds=10)
        each = (server.memory() - before) / (tasks - first)
        lateness = timer_lateness_ms(server, timers)
    work = f"{store}, {tasks:,} waiting tasks"
    yield under(f"{work}: memory a task (bytes)", {OURS: each}, 100)
    yield Line(f"{work}: a timer's median lateness (ms)", {OURS: median(lateness)})
    yield under(f"{work}: the latest of {timers:,} timers (ms)", {OURS: max(lateness)}, 1000)


def timers(tasks: int = 100_000, timers: int = 1_000) -> Iterator[Line]:
    """The memory of 100,000 waiting tasks, and how late timers fire among them, on SQL."""
    for store in STORES:
        yield from timers_on(store, tasks, timers)
