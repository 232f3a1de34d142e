"""The rows on streams at a model's pace: 50 chunks a second each."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass

from .binaries import BIN
from .lines import Cells, Line, cheaper
from .load import reader
from .servers import FLOOR, OFFICIAL, OURS, PROTOCOL, RUST_PEERS, Failure, Server, launch, start
from .stores import postgres

GAP_MS, CHUNKS, RAMP_MS = 20, 250, 1000
SIZES = (10, 20, 50, 100, 200, 500, 1000, 2000, 5000)
# A server holds a number of streams if 99 chunks in 100 are less late than this.
HELD_MS = 250
# Twice as long as the timetable.
PATIENCE_SECONDS = 12

Store = Callable[[], AbstractContextManager[str]]


@dataclass
class Carried:
    micros_a_chunk: float
    p99_ms: float


def carry(server: Server, streams: int, stored: bool = False) -> Carried:
    before = server.cpu_seconds()
    job = {"count": streams, "chunks": CHUNKS, "gap_ms": GAP_MS, "ramp_ms": RAMP_MS}
    figures = reader("paced", server, PATIENCE_SECONDS, stored=stored, **job)
    return Carried((server.cpu_seconds() - before) / figures["chunks"] * 1e6, figures["p99_ms"])


def serve(name: str, store: str) -> AbstractContextManager[Server]:
    if name == FLOOR:
        return launch(BIN / "paced-floor")
    return launch(BIN / "host", store) if name == OURS else start(name, store=store)


def climb(name: str, store: Store, sizes: tuple[int, ...]) -> dict[int, Carried]:
    """Each size that a new server holds, up to the first that it does not."""
    held = {}
    with store() as url:
        for streams in sizes:
            with ExitStack() as stack:
                server = stack.enter_context(serve(name, url))
                try:
                    carried = carry(server, streams, stored=url != "memory")
                except Failure as failure:
                    print(f"  {name}, {streams} streams: {failure}")
                    break
            print(f"  {name}, {streams} streams: {carried}")
            if carried.p99_ms >= HELD_MS:
                break
            held[streams] = carried
    return held


def compare(title: str, held: dict[str, dict[int, Carried]]) -> Iterator[Line]:
    most = {name: max(sizes, default=0) for name, sizes in held.items()}
    yield Line(f"Paced, {title}: most streams held", dict(most))
    shared = min(most[OURS], max(most.get(peer, 0) for peer in RUST_PEERS))
    for streams in sorted({shared, most[OURS]} - {0}):
        runs = {name: sizes[streams] for name, sizes in held.items() if streams in sizes}
        costs: Cells = {name: run.micros_a_chunk for name, run in runs.items()}
        work = f"Paced, {title}: CPU a chunk, {streams:,} streams (µs)"
        yield cheaper(work, costs, 3) if streams == shared else Line(work, costs)
        delays: Cells = {name: run.p99_ms for name, run in runs.items()}
        yield Line(f"Paced, {title}: p99 delay, {streams:,} streams (ms)", delays)


def paced_memory() -> Iterator[Line]:
    """Up to 5,000 streams of 50 chunks a second, in memory."""
    sizes = tuple(size for size in SIZES if size >= 100)
    names = [OURS, FLOOR, OFFICIAL, PROTOCOL]
    return compare("memory", {it: climb(it, lambda: nullcontext("memory"), sizes) for it in names})


def paced_postgres() -> Iterator[Line]:
    """The same on PostgreSQL."""
    return compare("PostgreSQL", {it: climb(it, postgres, SIZES) for it in [OURS, PROTOCOL]})
