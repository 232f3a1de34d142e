"""What a run measures, and the verdict on it. No time is judged, since the machine may be busy."""

from collections import Counter
from dataclasses import dataclass, field
from statistics import median

MIB = 1 << 20
ALLOWED_BUDGETS = 1.5


@dataclass
class Started:
    """A task that a well-behaved caller left running."""

    caller: str
    id: str
    sent: float
    has_webhook: bool


@dataclass
class Experience:
    """How the well-behaved callers fared in one phase."""

    send_seconds: list[float] = field(default_factory=list)
    webhook_seconds: list[float] = field(default_factory=list)
    started: list[Started] = field(default_factory=list)
    # Calls that were refused or broke. Nothing was promised for them.
    errors: list[str] = field(default_factory=list)
    failed_tasks: list[str] = field(default_factory=list)


@dataclass
class Results:
    budget: int
    quiet: Experience = field(default_factory=Experience)
    loaded: Experience = field(default_factory=Experience)
    ill_behaved: dict[str, Counter[str]] = field(default_factory=dict)
    resident: list[int] = field(default_factory=list)
    peak: int = 0
    server_stopped: bool = False
    panics: list[str] = field(default_factory=list)


def failures(results: Results) -> list[str]:
    found = [f"the server {panic}" for panic in results.panics[:3]]
    if results.peak > ALLOWED_BUDGETS * results.budget:
        found.append(f"memory passed {ALLOWED_BUDGETS} times the budget")
    if results.server_stopped:
        found.append("the server did not last the run")
    if failed := results.quiet.failed_tasks + results.loaded.failed_tasks:
        found.append(f"{len(failed)} tasks of well-behaved callers failed; one because {failed[0]}")
    if not results.loaded.send_seconds:
        found.append("no well-behaved caller was answered under load")
    return found


def figures(results: Results) -> list[str]:
    quiet, loaded = results.quiet, results.loaded
    lines = [
        f"  peak memory      {results.peak / MIB:.0f} MiB, "
        f"{results.peak / results.budget:.2f} times the budget of {results.budget / MIB:.0f} MiB",
        f"  drift            {drift(results.resident)}",
        f"  send, quiet      {spread(quiet.send_seconds)}",
        f"  send, loaded     {spread(loaded.send_seconds)}{slowdown(quiet, loaded)}",
        f"  webhook, quiet   {spread(quiet.webhook_seconds)}",
        f"  webhook, loaded  {spread(loaded.webhook_seconds)}",
        f"  failed tasks     {len(quiet.failed_tasks + loaded.failed_tasks)}",
        f"  errors           {len(quiet.errors + loaded.errors)}",
    ]
    errors = Counter(quiet.errors + loaded.errors).most_common(5)
    lines += [f"    {count} of: {error}" for error, count in errors]
    lines.append("  the ill-behaved callers got")
    for kind, outcomes in results.ill_behaved.items():
        counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
        lines.append(f"    {kind:21}{counts}")
    return lines


def drift(resident: list[int]) -> str:
    """The median of each quarter of the run. The first includes the rise from an idle server."""
    if (length := len(resident) // 4) == 0:
        return "too few samples"
    quarters = [median(resident[at * length : (at + 1) * length]) / MIB for at in range(4)]
    listed = ", ".join(f"{quarter:.0f}" for quarter in quarters)
    return f"{quarters[3] - quarters[1]:+.0f} MiB from the second quarter to the last ({listed})"


def spread(seconds: list[float]) -> str:
    if not seconds:
        return "none"
    ms = sorted(1000 * it for it in seconds)
    p99 = ms[len(ms) * 99 // 100]
    return f"median {median(ms):.1f} ms, p99 {p99:.0f} ms, longest {ms[-1]:.0f} ms, of {len(ms)}"


def slowdown(quiet: Experience, loaded: Experience) -> str:
    if not quiet.send_seconds or not loaded.send_seconds:
        return ""
    return (
        f"; {median(loaded.send_seconds) / median(quiet.send_seconds):.1f} times the quiet median"
    )
