"""The row on instructions a send, which are steady where time is not."""

import re
import shutil
from collections.abc import Iterator
from functools import partial

from .binaries import BIN
from .lines import Line, at_most, each
from .load import BINDINGS, Sender, run
from .servers import FLOOR, OURS, PLAIN, RUST_PEERS, Failure, command_of, launch, scratch, start

# Few, so that a short warm-up puts eviction in the figure.
KEPT_TASKS = 500
WARM_UP, SENDS = 1000, 2000
MOST_ON_JSON_RPC = 60_000


def count(binding: str, name: str) -> float:
    with scratch() as folder:
        if name == FLOOR:
            with start(OURS, binding) as ours:
                sample = Sender(ours, binding, folder)
                sample.check(1, 1)
            command: list[object] = [BIN / "floor", binding, sample.reply]
        else:
            keep = ["--keep-tasks", KEPT_TASKS] if name in (OURS, PLAIN) else []
            command = [*command_of(name, binding), *keep]
        callgrind = [
            "valgrind",
            "--quiet",
            "--tool=callgrind",
            f"--callgrind-out-file={folder}/out",
        ]
        with launch(*callgrind, *command) as server:
            sender = Sender(server, binding, folder)
            sender.check(WARM_UP, fixed=name == FLOOR)
            run(["callgrind_control", "--zero", str(server.pid)], 60)
            sender.h2load(SENDS)
            run(["callgrind_control", "--dump", str(server.pid)], 60)
        if not (
            total := re.search(r"^totals: (\d+)", (folder / "out.1").read_text(), re.MULTILINE)
        ):
            raise Failure("callgrind wrote no total")
        return int(total[1]) / SENDS


def instructions() -> Iterator[Line]:
    """Instructions a blocking send outside the kernel, on each binding."""
    if not shutil.which("valgrind"):
        raise Failure("valgrind is not installed")
    for binding, title in BINDINGS.items():
        cells = each([OURS, PLAIN, FLOOR, *RUST_PEERS], partial(count, binding))
        work = f"Instructions a send, {title}"
        yield at_most(work, cells, MOST_ON_JSON_RPC) if binding == "jsonrpc" else Line(work, cells)
