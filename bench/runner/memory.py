"""The rows on resident memory."""

import random
from collections.abc import Iterator
from functools import partial

from .lines import Cells, Line, each, growth, under
from .load import BINDINGS, Sender, reader
from .servers import OURS, PLAIN, RUST_PEERS, scratch, start, status_bytes

MB = 1_000_000
STREAMS = 10_000


def memory() -> Iterator[Line]:
    """Resident memory after 1,000,000 short tasks, with default retention."""
    early: Cells = {}

    def resident(name: str, more: int = 0) -> float:
        with scratch() as folder, start(name) as server:
            sender = Sender(server, "jsonrpc", folder)
            sender.check(2000)
            sender.h2load(98_000)
            early[name] = server.memory() / MB
            if more:
                sender.h2load(more - 2000)
                sender.check(2000)
            return server.memory() / MB

    late = each([OURS, PLAIN], partial(resident, more=900_000))
    peers = each(RUST_PEERS, resident)
    yield Line("Resident after 100,000 tasks (MB)", early | peers)
    yield under("Resident after 1,000,000 tasks (MB)", late, 64)


def idle() -> Iterator[Line]:
    """Memory an idle stream, with its connection and its running task, at 10,000 streams."""

    def per_stream(name: str) -> float:
        with start(name) as server:
            before = server.memory()
            status = reader("hold", server, pid=server.pid, count=STREAMS)["status"]
            return (status_bytes(status, "VmRSS") - before) / STREAMS / 1000

    yield under("An idle stream, of 10,000 (KB)", each([OURS, PLAIN, *RUST_PEERS], per_stream), 32)


def file_peak(binding: str, name: str) -> float:
    with scratch() as folder, start(name, binding) as server:
        Sender(server, binding, folder).check(1, 1)
        before = server.memory()
        Sender(server, binding, folder, random.Random(0).randbytes(10 * MB)).check(1, 1)
        return (server.memory("VmHWM") - before) / MB


def file_time(binding: str, megabytes: int, name: str) -> float:
    with scratch() as folder, start(name, binding) as server:
        content = random.Random(0).randbytes(megabytes * MB)
        return 1000 * Sender(server, binding, folder, content).check(7, 1) / megabytes


def file() -> Iterator[Line]:
    """A 10 MB file part, echoed: peak memory, and time against 1 MB."""
    ours = [OURS, PLAIN]
    for binding, title in BINDINGS.items():
        yield under(f"10 MB file, {title}: peak (MB)", each(ours, partial(file_peak, binding)), 50)
        small, large = (each(ours, partial(file_time, binding, size)) for size in (1, 10))
        yield Line(f"10 MB file, {title}: time a MB (ms)", large)
        yield under(f"10 MB file, {title}: time a MB over 1 MB's", growth(small, large), 1.5)
