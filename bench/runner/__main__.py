"""The command line of `just bench`."""

import argparse
import shutil
import sys
import time
from collections.abc import Callable, Iterator

from . import (
    admin,
    binaries,
    gateway,
    instructions,
    mcp,
    memory,
    paced,
    replicas,
    report,
    speed,
    stores,
    waiting,
    workers,
)
from .lines import Line
from .servers import Failure, prepare_process

Rows = dict[str, Callable[[], Iterator[Line]]]

# These need only the a2akit binary.
ROWS_WITHOUT_PEERS: Rows = {
    "queue-start": waiting.queue_start,
    "queue-idle": waiting.queue_idle,
    "timers": waiting.timers,
    "mcp": mcp.mcp,
}
# These need the reader and bench/host.
ADMIN_ROWS: Rows = {
    "admin-memory": admin.admin_memory,
    "admin-sqlite": admin.admin_sqlite,
    "admin-postgres": admin.admin_postgres,
}
# These need the reader and the official Python and JS SDKs too.
ROWS_WITHOUT_RUST_PEERS: Rows = {**ROWS_WITHOUT_PEERS, "workers": workers.workers}
ROWS: Rows = {
    "send": speed.send,
    "instructions": instructions.instructions,
    "chunk": speed.chunk,
    "paced-memory": paced.paced_memory,
    "paced-postgres": paced.paced_postgres,
    "gateway": gateway.gateway,
    "latency": speed.latency,
    "memory": memory.memory,
    "idle": memory.idle,
    "file": memory.file,
    "replicas": replicas.replicas,
    "sqlite": stores.on_sqlite,
    "postgres": stores.on_postgres,
    "list-memory": stores.list_memory,
    "list-sqlite": stores.list_sqlite,
    "list-postgres": stores.list_postgres,
    **ADMIN_ROWS,
    **ROWS_WITHOUT_RUST_PEERS,
}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "just bench",
        description="Measures a2akit beside its peers, and updates docs/performance.md.",
        epilog="rows:\n" + "\n".join(f"  {name:15}{row.__doc__}" for name, row in ROWS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help="default: all")
    parser.add_argument("--no-build", action="store_true", help="use bench/target/bin as it is")
    parser.add_argument("--build-only", action="store_true", help="build, and measure nothing")
    parser.add_argument("--trial", action="store_true", help="print the figures, but save none")
    parsed = parser.parse_args()
    if unknown := [name for name in parsed.rows if name not in ROWS]:
        parser.error(f"no row is named {unknown[0]}; the rows are {', '.join(ROWS)}")
    parsed.needs_peers = any(name not in ROWS_WITHOUT_PEERS for name in parsed.rows or ROWS)
    if parsed.needs_peers and not shutil.which("h2load"):
        parser.error("h2load is not installed; on Debian: apt-get install nghttp2-client")
    return parsed


def main() -> int:
    options = arguments()
    prepare_process()
    if not options.no_build:
        binaries.build_a2akit()
        if options.needs_peers:
            binaries.build_reader_and_sdks()
        others = set(options.rows or ROWS) - set(ROWS_WITHOUT_RUST_PEERS)
        if others:
            binaries.build_host()
        if others - set(ADMIN_ROWS):
            binaries.build_rust_peers()
    if options.build_only:
        return 0
    table, broken = [], False
    for name in options.rows or ROWS:
        print(f"{name}: {ROWS[name].__doc__}", flush=True)
        began = time.monotonic()
        try:
            lines = list(ROWS[name]())
        except Failure as failure:
            lines, broken = [Line(f"The {name} row could not run", {}, met=False)], True
            print(f"  {failure}", file=sys.stderr)
        took = time.monotonic() - began
        print(f"{report.table(lines, padded=True)}\ntook {took:.0f} s\n", flush=True)
        table += lines
        if not options.trial:
            report.publish(name, lines, list(ROWS))
    met = [line.met for line in table if line.met is not None]
    print(f"{sum(met)} of {len(met)} targets met")
    return int(broken)


sys.exit(main())
