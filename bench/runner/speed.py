"""The rows on CPU time and latency, with the memory stores."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from statistics import median

from .binaries import BIN
from .lines import FAILS, Cells, Line, attempt, cheaper, each, growth, under
from .load import BINDINGS, CONNECTIONS, Run, Sender, stream
from .servers import (
    FLOOR,
    OFFICIAL,
    OURS,
    PLAIN,
    PROTOCOL,
    PYTHON_SDK,
    RUST_PEERS,
    Failure,
    launch,
    scratch,
    start,
)

SENDS = 10_000
# Past the 10,000 tasks that the stores keep by default, so that eviction is in every figure.
WARM_UP = 12_000
RUST = [OURS, PLAIN, *RUST_PEERS]


def in_rounds(names: list[str], measure: Callable[[str], float], rounds: int = 9) -> Cells:
    """The median of several rounds. The servers take turns, so that noise falls on all alike."""
    figures: dict[str, list[float]] = {name: [] for name in names}
    for _ in range(rounds):
        for name in list(figures):
            if isinstance(figure := attempt(name, measure), str):
                del figures[name]
            else:
                figures[name].append(figure)
    return {name: median(figures[name]) if name in figures else FAILS for name in names}


def micros(run: Run) -> float:
    return run.cpu_seconds / run.count * 1e6


def send_on(binding: str) -> Cells:
    with ExitStack() as stack:
        folder = stack.enter_context(scratch())
        senders: dict[str, Sender] = {}

        def measure(name: str) -> float:
            slow = name == PYTHON_SDK
            if name not in senders:
                server = (
                    launch(BIN / "floor", binding, senders[OURS].reply)
                    if name == FLOOR
                    else start(name, binding)
                )
                senders[name] = Sender(stack.enter_context(server), binding, folder)
                senders[name].check(100 if slow else WARM_UP, fixed=name == FLOOR)
            return micros(senders[name].h2load(400 if slow else SENDS))

        return in_rounds([*RUST, FLOOR], measure) | each([PYTHON_SDK], measure)


def send() -> Iterator[Line]:
    """Server CPU a blocking send, on each binding."""
    for binding, title in BINDINGS.items():
        yield cheaper(
            f"CPU a send, {title} (µs)", send_on(binding), 1.5 if title == "gRPC" else 2.5
        )


def chunks_of(size: int, totals: dict[str, int]) -> Cells:
    with ExitStack() as stack:
        servers = {name: stack.enter_context(start(name, queue=size + 8)) for name in totals}

        def measure(name: str) -> float:
            return micros(stream(servers[name], size, totals[name] // size))

        rust = in_rounds([name for name in totals if name in RUST], measure)
        return rust | each([name for name in totals if name not in RUST], measure)


def chunk() -> Iterator[Line]:
    """Server CPU a streamed chunk, in streams of 1,000 to 100,000 chunks."""
    linear = {OURS: 200_000, PLAIN: 200_000, PROTOCOL: 100_000}
    # These two pay more for a chunk the longer its artifact is, and would take minutes on the rest.
    short = chunks_of(1000, linear | {OFFICIAL: 5000, PYTHON_SDK: 1000})
    yield cheaper("CPU a chunk, 1,000 a stream (µs)", short, 3)
    yield cheaper("CPU a chunk, 10,000 a stream (µs)", chunks_of(10_000, linear), 3)
    long = chunks_of(100_000, linear)
    yield cheaper("CPU a chunk, 100,000 a stream (µs)", long, 3)
    yield under("CPU a chunk, 100,000 over 1,000", growth(short, long), 1.3)


def latency() -> Iterator[Line]:
    """p99 of a JSON-RPC send at half of the best peer's peak rate."""
    with ExitStack() as stack:
        folder = stack.enter_context(scratch())
        senders = {it: Sender(stack.enter_context(start(it)), "jsonrpc", folder) for it in RUST}

        def peak(name: str) -> float:
            senders[name].check(WARM_UP)
            return senders[name].h2load(4 * SENDS).per_second

        peaks = each(RUST, peak)
        yield Line("Peak sends a second, JSON-RPC", peaks)
        rate, best = max((float(peaks[it]) / 2, it) for it in RUST_PEERS if peaks[it] != FAILS)

        def p99(name: str) -> float:
            log = folder / "latencies"
            log.unlink(missing_ok=True)
            pace = f"--rps={rate / CONNECTIONS}"
            run = senders[name].h2load(int(rate), pace, f"--log-file={log}")
            if run.per_second < 0.9 * rate:
                raise Failure(f"it kept up {run.per_second:.0f} of {rate:.0f} sends a second")
            times = sorted(int(line.split()[2]) for line in log.read_text().splitlines())
            return times[len(times) * 99 // 100] / 1000

        cells = in_rounds([OURS, PLAIN, best], p99)
        yield cheaper("p99 at half the best peer's peak (ms)", cells, 1)
