"""The rows on SQLite and PostgreSQL, and on listing."""

import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from statistics import median

from .binaries import BIN, ROOT
from .lines import Line, each, faster, growth, under
from .load import Sender, run, stream
from .servers import (
    OURS,
    PLAIN,
    PROTOCOL,
    Failure,
    Server,
    cpu_seconds,
    launch,
    scratch,
    start,
)

PAGE_SIZE = 50


@contextmanager
def sqlite() -> Iterator[str]:
    with scratch() as folder:
        yield f"sqlite:{folder}/tasks.db"


@contextmanager
def postgres() -> Iterator[str]:
    """A private server with default settings, free to use any core."""
    script = ROOT / "scripts/postgres.sh"
    # Under root the server runs as another user, who may not be able to reach the project.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        url = subprocess.check_output([script, "start", folder], text=True).strip()
        try:
            yield url
        finally:
            subprocess.run([script, "crash", folder], check=True)


STORES = {"SQLite": sqlite, "PostgreSQL": postgres}


def psql(url: str, sql: str) -> str:
    return run(["psql", "--no-psqlrc", "--no-align", "--tuples-only", "--command", sql, url], 200)


def postgres_cpu_seconds(url: str) -> float:
    """The CPU time of the processes that serve a2akit's connections."""
    pids = psql(url, "SELECT pid FROM pg_stat_activity WHERE application_name = 'a2akit'")
    return sum(cpu_seconds(int(pid)) for pid in pids.split())


def sends_a_second(store: str, name: str) -> float:
    with STORES[store]() as url, scratch() as folder, start(name, store=url) as server:
        sender = Sender(server, "jsonrpc", folder)
        sender.check(300)
        about_two_seconds = round(2 * sender.h2load(300).per_second) + 32
        return sender.h2load(about_two_seconds).per_second


def chunks_a_second(store: str, name: str) -> float:
    with STORES[store]() as url, start(name, store=url, queue=256) as server:
        count = 8 if name == PROTOCOL else 400
        return stream(server, 200, count, connections=8, stored=True).per_second


def throughput(store: str) -> Iterator[Line]:
    for unit, measure in [("sends", sends_a_second), ("chunks", chunks_a_second)]:
        cells = each([OURS, PLAIN, PROTOCOL], partial(measure, store))
        yield faster(f"{store}: {unit} a second", cells, 2)


def on_sqlite() -> Iterator[Line]:
    """Sends and chunks a second on SQLite."""
    return throughput("SQLite")


def on_postgres() -> Iterator[Line]:
    """Sends and chunks a second on PostgreSQL."""
    return throughput("PostgreSQL")


def page_ms(server: Server, stored: int) -> float:
    call = {"jsonrpc": "2.0", "id": 1, "method": "ListTasks", "params": {"pageSize": PAGE_SIZE}}
    times = []
    for _ in range(200):
        began = time.perf_counter()
        page = server.fetch("/", call).get("result", {})
        times.append(time.perf_counter() - began)
        if (len(page.get("tasks", [])), page.get("totalSize")) != (PAGE_SIZE, stored):
            raise Failure(f"a page of {stored} tasks was wrong: {str(page)[:300]}")
    return 1000 * median(times)


def listing(store: str, small: float, large: float) -> Iterator[Line]:
    yield Line(f"ListTasks, {store}: a page of 10,000 (ms)", {OURS: small})
    ratio = growth({OURS: small}, {OURS: large})
    yield under(f"ListTasks, {store}: 1,000,000 over 10,000", ratio, 2)


def multiply_by_100(url: str) -> None:
    """Adds older copies of every task, in seconds. Sending as many would take minutes."""
    numbers = ", ".join(f"({n})" for n in range(1, 100))
    copies = f"WITH copies(n) AS (VALUES {numbers})"
    embedded = url.startswith("sqlite:")
    digest = "randomblob(16)" if embedded else "uuid_send(gen_random_uuid())"
    same = """tenant_digest, owner_digest, tenant, owner, id, sequence, messages, bytes, state,
        listed, has_webhooks, outlined, archived, unarchived"""
    sql = f"""BEGIN;
        {copies} INSERT INTO a2akit_tasks
            (number, key_digest, context_digest, updated, finished, folded, {same})
        {"" if embedded else "OVERRIDING SYSTEM VALUE"}
        SELECT number + n * 100000, {digest}, {digest}, updated - n * 20000000,
            finished, folded, {same} FROM copies CROSS JOIN a2akit_tasks;
        {copies} INSERT INTO a2akit_records
        SELECT task + n * 100000, place, only_artifacts, body FROM copies CROSS JOIN a2akit_records
        WHERE task > 0;
        {copies} INSERT INTO a2akit_messages
        SELECT task + n * 100000, place, body FROM copies CROSS JOIN a2akit_messages;
        UPDATE a2akit_counts SET tasks = tasks * 100;
        UPDATE a2akit_finished SET tasks = tasks * 100;
        COMMIT;"""
    if embedded:
        with closing(sqlite3.connect(url.removeprefix("sqlite:"))) as database:
            database.executescript(f"PRAGMA cache_size = -500000; {sql}")
    else:
        psql(url, sql)


def list_in(store: str) -> Iterator[Line]:
    with STORES[store]() as url, scratch() as folder:
        with start(OURS, store=url) as server:
            Sender(server, "jsonrpc", folder).check(10_000, connections=128)
            small = page_ms(server, 10_000)
        multiply_by_100(url)
        with start(OURS, store=url) as server:
            return listing(store, small, page_ms(server, 1_000_000))


def list_memory() -> Iterator[Line]:
    """A page of ListTasks at 10,000 and 1,000,000 tasks in memory."""
    with scratch() as folder, launch(BIN / "host", "memory") as server:
        sender = Sender(server, "jsonrpc", folder)
        sender.check(10_000)
        small = page_ms(server, 10_000)
        sender.h2load(990_000)
        return listing("memory", small, page_ms(server, 1_000_000))


def list_sqlite() -> Iterator[Line]:
    """The same on SQLite."""
    return list_in("SQLite")


def list_postgres() -> Iterator[Line]:
    """The same on PostgreSQL."""
    return list_in("PostgreSQL")
