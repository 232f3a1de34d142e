"""The rows on Python and Node agents: as workers of a2akit, and on their official SDKs."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .binaries import BIN, PYTHON, ROOT
from .lines import Cells, Line, divide
from .load import Sender, stream
from .servers import JS_SDK, OURS, PYTHON_SDK, Failure, Server, cpu_seconds, launch, scratch, start
from .speed import WARM_UP, in_rounds, micros

ROUNDS = 5
# Each round takes about a second. The warm-up is long enough for V8 to have compiled the hot code.
WARM_UP_SENDS = {OURS: WARM_UP, PYTHON_SDK: 200, JS_SDK: 4000}
SENDS = {OURS: 5000, PYTHON_SDK: 400, JS_SDK: 1500}
CHUNKS = {OURS: 50_000, PYTHON_SDK: 2000, JS_SDK: 2000}


@dataclass(frozen=True)
class Language:
    name: str
    worker: list[object]
    peer: str
    # How many times cheaper than the peer a send and a chunk should be.
    send_target: int
    chunk_target: int


LANGUAGES = [
    Language(
        name="Python",
        worker=[
            "env",
            f"PYTHONPATH={ROOT / 'sdk/python/src'}",
            PYTHON / "python",
            ROOT / "sdk/python/examples/reference.py",
        ],
        peer=PYTHON_SDK,
        send_target=8,
        chunk_target=20,
    ),
    Language(
        name="Node",
        worker=["node", ROOT / "sdk/node/examples/reference.js"],
        peer=JS_SDK,
        send_target=2,
        chunk_target=2,
    ),
]


def process_tree(pid: int) -> set[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for each in lists for child in each.read_text().split()]
    return {pid}.union(*map(process_tree, children))


class Host(Server):
    """A server whose CPU time includes that of every process under it."""

    processes: set[int] | None = None

    def cpu_seconds(self) -> float:
        now = process_tree(self.pid)
        self.processes = self.processes or now
        if len(now) == 1:
            raise Failure("the host has no worker")
        if now != self.processes:
            raise Failure("a worker ended or began during the run, so its time is not all known")
        return sum(map(cpu_seconds, now))


@contextmanager
def host(language: Language) -> Iterator[Server]:
    worker = shlex.join(map(str, language.worker))
    flags = ("--listen", "127.0.0.1:0", "--store", "memory")
    with launch(BIN / "a2akit", "serve", "--worker", worker, *flags) as server:
        yield Host(server.pid, server.port)


@contextmanager
def rivals(language: Language) -> Iterator[dict[str, Server]]:
    with host(language) as ours, start(language.peer) as peer:
        yield {OURS: ours, language.peer: peer}


def sends(servers: dict[str, Server]) -> Cells:
    with scratch() as folder:
        senders: dict[str, Sender] = {}

        def measure(name: str) -> float:
            if name not in senders:
                senders[name] = Sender(servers[name], "jsonrpc", folder)
                senders[name].check(WARM_UP_SENDS[name])
            return micros(senders[name].h2load(SENDS[name]))

        return in_rounds(list(servers), measure, ROUNDS)


def chunks(servers: dict[str, Server], size: int) -> Cells:
    def measure(name: str) -> float:
        return micros(stream(servers[name], size, CHUNKS[name] // size))

    return in_rounds(list(servers), measure, ROUNDS)


def beside_peer(language: Language, work: str, cells: Cells, times: int) -> Line:
    ratio = divide(cells[language.peer], cells[OURS])
    met = ratio is not None and ratio >= times
    return Line(work, cells, f"1/{times} of that SDK's", met, ratio)


def workers() -> Iterator[Line]:
    """CPU a send and a chunk of the host with a Python or Node worker, beside the official SDKs."""
    for language in LANGUAGES:
        with rivals(language) as servers:
            work = f"{language.name} worker: CPU a send (µs)"
            yield beside_peer(language, work, sends(servers), language.send_target)
            work = f"{language.name} worker: CPU a chunk, 100 a stream (µs)"
            yield Line(work, chunks(servers, 100))
            work = f"{language.name} worker: CPU a chunk, 1,000 a stream (µs)"
            yield beside_peer(language, work, chunks(servers, 1000), language.chunk_target)
