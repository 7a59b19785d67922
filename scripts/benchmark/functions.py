"""Times each function of the query language in the CLI, beside the same work in ClickHouse."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

from benchmark import answers
from benchmark.clickhouse import ClickHouse
from benchmark.engine import BenchError, Engine, Rows, say
from benchmark.function_cases import Case, cases, long_lists
from benchmark.report import Target, millis, section
from benchmark.trial import Trial

REFERENCE = Path(__file__).resolve().parents[2] / "docs" / "functions.md"
TARGET = Target(2, "{:.2f}")
# A query is not run again once it has taken this long in all.
PATIENCE_SECONDS = 0.6


@dataclass(frozen=True)
class Timing:
    """Median seconds."""

    function: str
    clickhouse: float
    cli: float

    @property
    def ratio(self) -> float:
        return self.cli / self.clickhouse


def run(trial: Trial) -> None:
    clickhouse, cli, runs = trial.clickhouse, trial.cli, trial.options.runs
    documented = set(re.findall(r"^\| `([\w:]+)` \|", REFERENCE.read_text(), re.MULTILINE))
    if unpaired := documented ^ {case.name for case in cases()}:
        raise BenchError(f"each function needs one case, and these differ: {sorted(unpaired)}")
    clickhouse.load_lines()
    timings = [_measure(case, clickhouse, cli, runs) for case in cases()]
    lists = [[title, millis(_timed(cli, query, runs)[0])] for title, query in long_lists()]
    _report(timings, lists, runs)


def _measure(case: Case, clickhouse: Engine, cli: Engine, runs: int) -> Timing:
    say(f"Timing {case.name}: {case.kerf[:100]}")
    spellings = [_timed(clickhouse, sql, runs) for sql in case.clickhouse]
    exact = clickhouse.run(case.tie_breaking)[1] if case.tie_breaking else spellings[0][1]
    seconds, rows = _timed(cli, case.kerf, runs)
    answers.require(case.agrees, exact, rows, cli.name, case.kerf)
    right = (taken for taken, rows in spellings if case.tie_breaking or case.agrees(exact, rows))
    return Timing(case.name, min(right), seconds)


def _timed(engine: Engine, text: str, runs: int) -> tuple[float, Rows]:
    """The first run warms the caches, and counts only if it is so slow that it is the only one."""
    first, rows = engine.run(text)
    later: list[float] = []
    while len(later) < runs and first + sum(later) < PATIENCE_SECONDS:
        later.append(engine.run(text)[0])
    return median(later or [first]), rows


def _report(timings: Sequence[Timing], list_rows: list[list[str]], runs: int) -> None:
    worst = max(timings, key=lambda timing: timing.ratio)
    section(
        "Long filters",
        ["filter", "CLI"],
        list_rows,
        "Milliseconds to count the events that pass.",
    )
    section(
        "Functions",
        ["function", ClickHouse.name, "CLI", f"CLI ÷ ClickHouse, {TARGET}"],
        [[t.function, millis(t.clickhouse), millis(t.cli), TARGET.judge(t.ratio)] for t in timings],
        f"Milliseconds on one core, median of up to {runs}. All answers agree. "
        f"Worst: {worst.function}, {TARGET.judge(worst.ratio)}. "
        f"Geometric mean: {geometric_mean(timing.ratio for timing in timings):.2f}.",
    )
