"""What a second thread gains the CLI."""

import shutil
from statistics import geometric_mean, median

from benchmark import cores, rebuild, speed
from benchmark.cli import Cli
from benchmark.engine import BenchError, Rows, say
from benchmark.queries import Query
from benchmark.report import floor, millis, section
from benchmark.trial import Trial

SCANS = ("substring", "regex", "top", "percentile")
THREADS = (1, 2)
INGESTS = 2
GAIN = floor(1.7, aim=1.9)


def run(trial: Trial) -> None:
    if len(cores.TWO) < len(THREADS):
        raise BenchError("two threads need two cores")
    cli, runs = trial.cli, trial.options.runs
    scans = [(trial.queries[name], trial.exact(trial.queries[name]), runs) for name in SCANS]
    scans.append((rebuild.QUERY, rebuild.exact(trial), 1))

    def scan(query: Query, exact: Rows, runs: int) -> list[float]:
        hosts = (Cli(cli.kerf, cli.folder, threads) for threads in THREADS)
        return [speed.fastest(host, [query.kerf], query, exact, runs) for host in hosts]

    say("Timing one thread and two")
    # One thread has both cores too, so that only the number of threads differs.
    with cores.on(cores.TWO):
        turns = [[_ingest(trial, threads) for threads in THREADS] for _ in range(INGESTS)]
        times = {"ingest": [median(seconds) for seconds in zip(*turns, strict=True)]}
        times |= {query.title: scan(query, exact, runs) for query, exact, runs in scans}
    gains = {title: one / two for title, (one, two) in times.items()}
    section(
        "Threads",
        ["milliseconds", "one", "two", "gain"],
        [[title, *map(millis, both), f"{gains[title]:.2f}"] for title, both in times.items()],
    )
    trial.scores.add("json: two threads ÷ one, ingest", gains.pop("ingest"), GAIN)
    title = f"json: two threads ÷ one, mean of {len(gains)} scans"
    trial.scores.add(title, geometric_mean(gains.values()), GAIN)


def _ingest(trial: Trial, threads: int) -> float:
    cli = trial.cli.at("threads")
    seconds = cli.ingest(trial.logs, threads).seconds
    if cli.info()["events"] != trial.duckdb.count():
        raise BenchError(f"an ingest with {threads} threads stored another number of events")
    shutil.rmtree(cli.folder)
    return seconds
