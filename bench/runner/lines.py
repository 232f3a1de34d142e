"""A line of the table: a figure for each server, and whether a2akit meets the target."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from .servers import OURS, RUST_PEERS, Failure

FAILS = "fails"
Cells = dict[str, float | str]


@dataclass
class Line:
    work: str
    cells: Cells
    target: str = ""
    met: bool | None = None
    ratio: float | None = None


def attempt(name: str, measure: Callable[[str], float]) -> float | str:
    try:
        return measure(name)
    except Failure as failure:
        print(f"  {name} fails: {failure}", file=sys.stderr)
        return FAILS


def each(names: Iterable[str], measure: Callable[[str], float]) -> Cells:
    return {name: attempt(name, measure) for name in names}


def divide(above: float | str | None, below: float | str | None) -> float | None:
    if isinstance(above, int | float) and isinstance(below, int | float):
        return above / below
    return None


def best_peer(cells: Cells, best: Callable[[list[float]], float] = min) -> float | None:
    figures = [it for it in map(cells.get, RUST_PEERS) if isinstance(it, int | float)]
    return best(figures) if figures else None


def cheaper(work: str, cells: Cells, times: float) -> Line:
    ratio = divide(best_peer(cells), cells[OURS])
    target = f"1/{times} of the best Rust peer's" if times > 1 else "no worse than that peer's"
    return Line(work, cells, target, ratio is not None and ratio >= times, ratio)


def faster(work: str, cells: Cells, times: float) -> Line:
    ratio = divide(cells[OURS], best_peer(cells, max))
    return Line(
        work, cells, f"{times} times the peer's", ratio is not None and ratio >= times, ratio
    )


def under(work: str, cells: Cells, limit: float) -> Line:
    ours = cells[OURS]
    return Line(work, cells, f"under {limit}", not isinstance(ours, str) and ours < limit)


def at_most(work: str, cells: Cells, limit: float) -> Line:
    ours = cells[OURS]
    return Line(work, cells, f"at most {limit:,}", not isinstance(ours, str) and ours <= limit)


def growth(small: Cells, large: Cells) -> Cells:
    return {name: divide(large[name], small[name]) or FAILS for name in large}
