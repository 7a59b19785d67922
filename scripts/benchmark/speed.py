"""Times the queries on every engine, once its answer is known to be right."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean, median

from benchmark import answers
from benchmark.clickhouse import ClickHouse
from benchmark.duck import DuckDB
from benchmark.engine import Engine, Rows, say
from benchmark.kerf import Host
from benchmark.queries import NAMES, Query
from benchmark.report import Target, section

TARGETS = {"CLI": Target(2, "{:.2f}", is_floor=True), "edge": Target(1, "{:.2f}", is_floor=True)}


@dataclass(frozen=True)
class Timing:
    """Median seconds."""

    title: str
    peers: list[float]
    hosts: list[float]

    @property
    def leads(self) -> list[float]:
        return [min(self.peers) / seconds for seconds in self.hosts]


def measure(
    query: Query, clickhouse: ClickHouse, duckdb: DuckDB, hosts: Sequence[Host], runs: int
) -> Timing:
    say(f"Timing {query.title}: {query.kerf}")
    exact = duckdb.rows(query.exact)
    return Timing(
        query.title,
        peers=[
            fastest(clickhouse, query.clickhouse, query, exact, runs),
            fastest(duckdb, query.duckdb, query, exact, runs),
        ],
        hosts=[fastest(host, [query.kerf], query, exact, runs) for host in hosts],
    )


def fastest(engine: Engine, texts: Sequence[str], query: Query, exact: Rows, runs: int) -> float:
    medians = []
    for number, text in enumerate(texts):
        # One more run than is counted, to warm the caches.
        results = [engine.run(text) for _ in range(runs + 1)]
        if number == 0:
            for _, rows in results:
                answers.require(query.agrees, exact, rows, engine.name, text)
        elif not all(query.agrees(exact, rows) for _, rows in results):
            say(f"  left out, as too far from the exact answer: {engine.name}: {text}")
            continue
        medians.append(median(seconds for seconds, _ in results[1:]))
    return min(medians)


def report(timings: Sequence[Timing], hosts: Sequence[Host], runs: int) -> None:
    names = [host.name for host in hosts]
    rows = [
        [
            timing.title,
            *(f"{seconds * 1000:.1f}" for seconds in timing.peers + timing.hosts),
            *(f"{lead:.2f}" for lead in timing.leads),
        ]
        for timing in timings
    ]
    blanks = [""] * (2 + len(hosts))
    means = map(geometric_mean, zip(*(timing.leads for timing in timings), strict=True))
    if len(timings) == len(NAMES):
        targets = [TARGETS[name] for name in names]
        rows.append(["geometric mean", *blanks, *map(Target.judge, targets, means)])
        rows.append(["target", *blanks, *map(str, targets)])
    else:
        rows.append(["geometric mean of these alone", *blanks, *(f"{mean:.2f}" for mean in means)])
    section(
        "Queries",
        ["query", ClickHouse.name, DuckDB.name, *names, *(f"peer ÷ {name}" for name in names)],
        rows,
        f"Milliseconds on one core, warm, median of {runs}. The ratios are to the faster peer. "
        f"All answers agree: percentiles within {answers.PERCENTILE_ERROR:.0%}, "
        f"distinct counts within {answers.DISTINCT_ERROR:.0%}, the rest exactly.",
    )
