"""Times the queries on every engine, once its answer is known to be right."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, isnan, nan
from statistics import geometric_mean, median

from benchmark import answers
from benchmark.datasets import JSON
from benchmark.engine import BenchError, Engine, Rows, say
from benchmark.queries import NAMES, Query
from benchmark.report import floor, millis, section
from benchmark.trial import Trial

MEANS = {"CLI": floor(4, aim=6), "edge": floor(2, aim=3)}
WORST = floor(1, aim=2)
# A quicker answer is mostly the start of a process.
INSTANT_SECONDS = 0.005
# A peer's spelling is not run further once its two first runs take this many times another's.
HOPELESS = 2


@dataclass(frozen=True)
class Timing:
    """Median seconds. The CLI is the first host, and one that gave no right answer has NaN."""

    query: Query
    peers: list[float]
    hosts: list[float]

    @property
    def leads(self) -> list[float]:
        return [min(self.peers) / seconds for seconds in self.hosts]


def run(trial: Trial) -> None:
    chosen = [query for name, query in trial.queries.items() if name in trial.options.only]
    timings = [_measure(trial, query) for query in chosen]
    means = [geometric_mean(leads) for leads in zip(*(it.leads for it in timings), strict=True)]
    _report(trial, timings, means)
    if any(map(isnan, means)):
        raise BenchError("Kerf gave no right answer to the queries that show nan")
    if len(timings) == len(NAMES):
        _score(trial, timings, means)


def fastest(engine: Engine, texts: Sequence[str], query: Query, exact: Rows, runs: int) -> float:
    best = inf
    for number, text in enumerate(texts):
        # One more run than is counted, to warm the caches.
        results = [engine.run(text), engine.run(text)]
        if min(seconds for seconds, _ in results) > HOPELESS * best:
            continue
        results += [engine.run(text) for _ in range(runs - 1)]
        if number == 0:
            for _, rows in results:
                answers.require(query.agrees, exact, rows, engine.name, text)
        elif not all(query.agrees(exact, rows) for _, rows in results):
            say(f"  left out, as too far from the exact answer: {engine.name}: {text}")
            continue
        best = min(best, median(seconds for seconds, _ in results[1:]))
    return best


def _measure(trial: Trial, query: Query) -> Timing:
    hosts, exact, runs = trial.hosts, trial.exact(query), trial.options.runs

    def own(host: Engine) -> float:
        try:
            return fastest(host, [query.kerf], query, exact, runs)
        except BenchError as error:
            say(f"error: {error}")
            return nan

    say(f"Timing {query.title}: {query.kerf}")
    return Timing(
        query,
        peers=[
            fastest(trial.clickhouse, query.clickhouse, query, exact, runs),
            fastest(trial.duckdb, query.duckdb, query, exact, runs),
        ],
        hosts=list(map(own, hosts)),
    )


def _score(trial: Trial, timings: Sequence[Timing], means: Sequence[float]) -> None:
    name = trial.dataset.name
    for host, mean in zip(trial.hosts, means, strict=True):
        trial.scores.add(f"{name}: peer ÷ {host.name}, mean of twelve", mean, MEANS[host.name])
    slow = [timing for timing in timings if timing.hosts[0] >= INSTANT_SECONDS]
    if slow and trial.dataset is JSON:
        worst = min(slow, key=lambda timing: timing.leads[0])
        title = f"{name}: peer ÷ CLI, worst of 5 ms or more ({worst.query.title})"
        trial.scores.add(title, worst.leads[0], WORST)


def _report(trial: Trial, timings: Sequence[Timing], means: Sequence[float]) -> None:
    names = [host.name for host in trial.hosts]
    engines = [trial.clickhouse.name, trial.duckdb.name, *names]
    rows = [
        [it.query.title, *map(millis, it.peers + it.hosts), *(f"{lead:.2f}" for lead in it.leads)]
        for it in timings
    ]
    rows.append(["geometric mean", *[""] * len(engines), *(f"{mean:.2f}" for mean in means)])
    asked = "\n".join(timing.query.kerf for timing in timings)
    section(
        f"Queries: {trial.dataset.name}",
        ["query", *engines, *(f"peer ÷ {name}" for name in names)],
        rows,
        f"{trial.logs.stat().st_size / 1e6:,.1f} MB, {trial.duckdb.count():,} events. "
        f"Milliseconds on one core, warm, median of {trial.options.runs}. "
        "The ratios are to the faster peer. "
        f"Each timed answer agrees: percentiles within {answers.PERCENTILE_ERROR:.0%}, "
        f"distinct counts within {answers.DISTINCT_ERROR:.0%}, the rest exactly. "
        f"Kerf was asked:\n\n```\n{asked}\n```",
    )
