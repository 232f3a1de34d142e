"""The row on streams that are written on one replica and read through another."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from .binaries import BIN
from .lines import Line, under
from .load import reader
from .servers import LOAD_CORE, OURS, launch
from .stores import postgres, postgres_cpu_seconds, psql

STREAMS, CHUNKS = 1000, 750
WORK = "Two replicas"


@dataclass
class Relayed:
    figures: dict[str, float]
    records: int
    commits_a_second: float
    cpu_seconds: dict[str, float]


def commits_a_second(url: str, after: float, seconds: float) -> float:
    """Only a transaction that writes takes an id."""

    def sample(wait: float) -> tuple[float, ...]:
        time.sleep(wait)
        sql = "SELECT txid_current(), extract(epoch FROM clock_timestamp())"
        return tuple(map(float, psql(url, sql).split("|")))

    (first, began), (last, ended) = sample(after), sample(seconds)
    return (last - first) / (ended - began)


def relay(streams: int) -> Relayed:
    job = {"count": streams, "chunks": CHUNKS, "gap_ms": 20, "ramp_ms": 2000}
    with (
        postgres() as url,
        launch(BIN / "host", url) as first,
        launch(BIN / "host", url, core=LOAD_CORE) as second,
        ThreadPoolExecutor() as beside,
    ):
        commits = beside.submit(commits_a_second, url, after=3, seconds=10)
        figures = reader("paced", first, 90, second_port=second.port, **job)
        cpu = {"writing replica": first.cpu_seconds(), "reading replica": second.cpu_seconds()}
        cpu["PostgreSQL"] = postgres_cpu_seconds(url)
        records = int(psql(url, "SELECT count(*) FROM a2akit_records WHERE place > 0"))
        return Relayed(figures, records, commits.result(), cpu)


def replicas() -> Iterator[Line]:
    """1,000 streams at 50 chunks a second on PostgreSQL, read through a second replica."""
    full = relay(STREAMS)
    chunks = full.figures["chunks"]
    lost = STREAMS * CHUNKS - chunks
    yield Line(f"{WORK}: chunks lost", {OURS: lost}, "none", lost == 0)
    yield Line(f"{WORK}: median delay (ms)", {OURS: full.figures["p50_ms"]})
    yield under(f"{WORK}: p99 delay (ms)", {OURS: full.figures["p99_ms"]}, 100)
    for share, streams in [("half", STREAMS // 2), ("a tenth", STREAMS // 10)]:
        p99 = relay(streams).figures["p99_ms"]
        yield under(f"{WORK}: p99 delay at {share} of the load (ms)", {OURS: p99}, 100)
    yield under(f"{WORK}: longest delay (ms)", {OURS: full.figures["max_ms"]}, 1000)
    yield Line(f"{WORK}: commits a second", {OURS: full.commits_a_second})
    yield Line(f"{WORK}: chunks a record", {OURS: chunks / full.records})
    for process, seconds in full.cpu_seconds.items():
        yield Line(f"{WORK}: CPU a record, {process} (µs)", {OURS: seconds / full.records * 1e6})
