"""The command line of `just stress`."""

import argparse
import sys
from pathlib import Path

from runner import binaries
from runner.servers import prepare_process
from runner.stores import postgres, sqlite

from . import report
from .run import run

STORES = {"sqlite": sqlite, "postgres": postgres}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "just stress",
        description="Puts well-behaved and ill-behaved callers on one server. Fails if its memory "
        "passes 1.5 times the budget, or a well-behaved caller's task fails.",
    )
    parser.add_argument("--binary", type=Path, help="default: a dist build, made now")
    parser.add_argument("--store", choices=STORES, action="append", help="default: both in turn")
    parser.add_argument("--seconds", type=float, default=60, help="of load on each store")
    parser.add_argument("--budget", type=int, default=256, metavar="MIB", help="the --max-memory")
    parser.add_argument("--seed", type=int, default=0, help="fixes the requests, not their timing")
    parsed = parser.parse_args()
    if parsed.binary and not parsed.binary.is_file():
        parser.error(f"there is no file {parsed.binary}")
    return parsed


def main() -> int:
    options = arguments()
    prepare_process()
    if not options.binary:
        binaries.build_a2akit()
    binary = (options.binary or binaries.BIN / "a2akit").resolve()
    budget = options.budget * report.MIB
    has_failed = False
    for store in options.store or STORES:
        print(f"{store}: {options.seconds:g} s, seed {options.seed}", flush=True)
        with STORES[store]() as url:
            results = run(binary, url, budget, options.seconds, options.seed)
        failures = report.failures(results)
        print(*report.figures(results), sep="\n")
        print(*(f"FAILED: {failure}" for failure in failures), sep="\n", flush=True)
        has_failed |= bool(failures)
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
