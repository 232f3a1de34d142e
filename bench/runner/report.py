"""Turns the lines into tables and a plot, and keeps them in the docs."""

import json
import os
import platform
import re
import subprocess
from dataclasses import asdict
from datetime import UTC, datetime
from html import escape
from pathlib import Path

from .binaries import BENCH, ROOT
from .lines import Line, best_peer, divide
from .servers import COLUMNS, FLOOR, JS_SDK, NGINX, OFFICIAL, OURS, PLAIN, PROTOCOL

RESULTS = BENCH / "results.json"
PAGE = ROOT / "docs/performance.md"
COLOURS = {
    OURS: "#0b62c4",
    PLAIN: "#7db2ea",
    FLOOR: "#b4b9bf",
    OFFICIAL: "#d9822b",
    PROTOCOL: "#8a5fb0",
}
PLOTTED = ("CPU a send", "CPU a chunk, 1,000 ", "Paced, memory: CPU", "An idle stream")
# The start of each line that leads the page, and whether more is better.
HEADLINES = {
    "CPU a send": False,
    "CPU a chunk, 1,000 ": False,
    "Paced, memory: CPU": False,
    "Paced, memory: most": True,
    "Paced, PostgreSQL: most": True,
    "PostgreSQL: sends": True,
    "Resident after 100,000": False,
    "An idle stream": False,
}
# A row of the benchmark goes in the first table whose column it has.
TABLES = {
    PROTOCOL: "Beside the Rust servers",
    OFFICIAL: "Beside the Rust servers",
    NGINX: "The gateway, beside nginx",
    JS_SDK: "Workers, beside the official SDKs",
    OURS: "a2akit alone",
}


def figure(value: float | str) -> str:
    if isinstance(value, str):
        return value
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"


def verdict(line: Line) -> str:
    if line.met is None:
        return ""
    ratio = f" ({line.ratio:.2f} times)" if line.ratio else ""
    return ("met" if line.met else "**missed**") + ratio


def markdown(rows: list[list[str]], padded: bool = False) -> str:
    widths = [max(map(len, column)) if padded else 0 for column in zip(*rows, strict=True)]
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)


def table(lines: list[Line], padded: bool = False) -> str:
    columns = [name for name in COLUMNS if any(name in line.cells for line in lines)]
    head = ["Work", *columns, "Target", "Result"]
    rows = [
        [it.work, *(figure(it.cells.get(name, "")) for name in columns), it.target, verdict(it)]
        for it in lines
    ]
    return markdown([head, ["---", *["---:"] * len(columns), "---", "---"], *rows], padded)


def tables(rows: list[list[Line]]) -> str:
    titled: dict[str, list[Line]] = {title: [] for title in TABLES.values()}
    for lines in rows:
        columns = {name for line in lines for name in line.cells}
        titled[TABLES[next((name for name in TABLES if name in columns), OURS)]] += lines
    return "\n\n".join(f"### {title}\n\n{table(it)}" for title, it in titled.items() if it)


def headlines(lines: list[Line]) -> str:
    rows = [["Work", "Times better than the best Rust peer"], ["---", "---:"]]
    for start, more_is_better in HEADLINES.items():
        for line in (it for it in lines if it.work.startswith(start)):
            ours, peer = line.cells[OURS], best_peer(line.cells, max if more_is_better else min)
            if ratio := divide(ours, peer) if more_is_better else divide(peer, ours):
                rows.append([re.sub(r" \(\w+\)$", "", line.work), f"{ratio:.1f}"])
    return markdown(rows)


def plot(lines: list[Line]) -> str:
    """A group of bars for each line, to a scale of its own. Python's would flatten the rest."""
    shapes, y = [], 8
    for line in (it for it in lines if it.work.startswith(PLOTTED) and best_peer(it.cells)):
        cells = {name: line.cells.get(name) for name in COLOURS}
        bars = {name: it for name, it in cells.items() if isinstance(it, int | float)}
        y += 20
        shapes.append(f'<text x="12" y="{y}" font-weight="bold">{escape(line.work)}</text>')
        for name, value in bars.items():
            y, width = y + 18, round(460 * value / max(bars.values()))
            shapes += [
                f'<text x="180" y="{y}" text-anchor="end">{name}</text>',
                f'<rect x="188" y="{y - 11}" width="{width}" height="14" fill="{COLOURS[name]}"/>',
                f'<text x="{194 + width}" y="{y}">{figure(value)}</text>',
            ]
        y += 10
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="700" height="{y + 8}"'
            ' font-family="sans-serif" font-size="12" fill="#1f2328">',
            '<rect width="100%" height="100%" fill="#fff"/>',
            *shapes,
            "</svg>\n",
        ]
    )


def machine() -> str:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    rust = subprocess.run(["rustc", "--version"], capture_output=True, text=True, check=True)
    return (
        f"{os.cpu_count()} cores of {cpu[1] if cpu else platform.machine()}, "
        f"Rust {rust.stdout.split()[1]}, {datetime.now(UTC):%Y-%m-%d}"
    )


def publish(row: str, lines: list[Line], order: list[str]) -> None:
    """Replaces one row of the saved results, and writes the page from all of them."""
    saved = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    saved[row] = {"machine": machine(), "lines": [asdict(line) for line in lines]}
    saved = {name: saved[name] for name in order if name in saved}
    RESULTS.write_text(json.dumps(saved, indent=1, ensure_ascii=False) + "\n")

    rows = [[Line(**line) for line in result["lines"]] for result in saved.values()]
    every = [line for lines in rows for line in lines]
    machines = "; ".join(sorted({result["machine"] for result in saved.values()}))
    image = "![CPU time and memory of each Rust server; shorter is better](performance.svg)"
    replace_marked("headlines", f"{headlines(every)}\n\n{image}\n")
    replace_marked("bench", f"Measured on {machines}.\n\n{tables(rows)}\n")
    PAGE.with_suffix(".svg").write_text(plot(every))


def replace_marked(name: str, text: str) -> None:
    marked = re.compile(rf"(?<=<!-- {name} -->\n).*(?=<!-- /{name} -->)", re.DOTALL)
    PAGE.write_text(marked.sub(lambda _: text, PAGE.read_text()))
