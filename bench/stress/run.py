"""One run: the well-behaved callers alone, then beside the others, with the memory watched."""

import multiprocessing
import os
import signal
import tempfile
import time
from collections import Counter
from pathlib import Path

from runner.servers import Server, launch

from . import ill_behaved
from .report import Results
from .webhooks import receiver
from .well_behaved import CALLERS, WellBehaved

# Far enough past the limit to show by how much, and no further, to spare the machine.
KILL_AT_BUDGETS = 4


def run(binary: Path, store: str, budget: int, seconds: float, seed: int) -> Results:
    results = Results(budget)
    command = [binary, "demo-server", "--listen", "127.0.0.1:0", "--store", store]
    command += ["--max-memory", str(budget), "--allow-webhook", "127.0.0.1"]
    for caller in [*CALLERS, *ill_behaved.KINDS]:
        command += ["--bearer", f"token-of-{caller}={caller}"]
    with (
        tempfile.TemporaryFile("w+") as log,
        launch(*command, core=None, log=log) as server,
        receiver() as webhooks,
    ):
        callers = WellBehaved(server.port, webhooks, seed)
        with callers.calling(results.quiet):
            time.sleep(min(seconds / 4, 10))
        with callers.calling(results.loaded):
            results.ill_behaved = load(server, results, seconds, seed)
        if not results.server_stopped:
            callers.check_tasks(results.quiet)
            callers.check_tasks(results.loaded)
            watch(server, results)
        log.seek(0)
        results.panics = [line.strip() for line in log if "panicked" in line]
    return results


def load(server: Server, results: Results, seconds: float, seed: int) -> dict[str, Counter[str]]:
    # In a process of their own, so that their work in Python is not timed as the server's.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        outcomes = pool.apply_async(ill_behaved.run, (server.port, seconds, seed))
        while not outcomes.ready():
            if not watch(server, results):
                return {}
            outcomes.wait(0.1)
        return outcomes.get()


def watch(server: Server, results: Results) -> bool:
    """Notes the server's memory. False once it has stopped."""
    try:
        results.resident.append(server.memory())
        results.peak = server.memory("VmHWM")
    except IndexError:
        # The status of a process that has ended shows no memory.
        results.server_stopped = True
    if results.peak > KILL_AT_BUDGETS * results.budget:
        os.kill(server.pid, signal.SIGKILL)
        results.server_stopped = True
    return not results.server_stopped
