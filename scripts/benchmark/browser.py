"""The engine and the app in headless Chromium, over the CLI's folder on a static host."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmark import speed
from benchmark.cli import Cli
from benchmark.duck import DuckDB
from benchmark.edge import Edge
from benchmark.engine import BenchError, Rows, say
from benchmark.queries import Query
from benchmark.report import Target, section

SLOWDOWN = Target(2, "{:.2f}")
TRANSFER = Target(0.05, "{:.2%}")
INGEST = Target(0.5, "{:.2f}", is_floor=True)
LONG_TASKS = Target(0, "{:.0f}")
SCROLLED_EVENTS = 100_000
# Beside the twelve: a table of every user, and a scan that takes seconds.
HEAVY_QUERIES = ("groupBy(user_id)", r"/\d{9}/ | count()")


class Browser:
    name = "browser"

    def __init__(self, driver: "subprocess.Popen[str]") -> None:
        self._driver = driver

    def ask(self, *command: object) -> Any:
        assert self._driver.stdin and self._driver.stdout
        print(json.dumps(command), file=self._driver.stdin, flush=True)
        reply = self._driver.stdout.readline()
        if not reply:
            raise BenchError(f"the browser failed at {command}")
        return json.loads(reply)

    def run(self, text: str) -> tuple[float, Rows]:
        reply = self.ask("search", text)
        return reply["seconds"], reply["rows"]

    def ingest_seconds(self, logs: Path, events: int) -> float:
        say(f"Dropping {logs.name}")
        reply = self.ask("ingest", str(logs))
        if reply["events"] != events:
            raise BenchError(f"the browser counts {reply['events']} of {events} events")
        return float(reply["seconds"])


@contextmanager
def _start(folder: Path, cores: set[int]) -> Iterator[Browser]:
    cpus = ",".join(map(str, cores))
    command = ["taskset", "-c", cpus, "node", str(Path(__file__).with_suffix(".mjs")), str(folder)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as driver:
        yield Browser(driver)


@dataclass(frozen=True)
class Figures:
    version: str
    queries: list[list[str]]
    others: list[list[str]]


@dataclass(frozen=True)
class Setup:
    cli: Cli
    edge: Edge
    duckdb: DuckDB
    logs: Path
    # Where the CLI has the logs, compacted.
    folder: Path
    all_cores: set[int]


def measure(setup: Setup, queries: Mapping[str, Query], ids: Sequence[str], runs: int) -> Figures:
    logs, cores = setup.logs, len(setup.all_cores)
    events = setup.duckdb.rows("SELECT count(*) AS events FROM logs")[0]["events"]
    with _start(setup.folder, os.sched_getaffinity(0)) as browser:
        version = browser.ask("version")
        browser.ask("open")
        timed = [_time(query, setup, browser, runs) for query in queries.values()]
        stored_bytes = setup.cli.search("count()")[1]["stored_bytes"]
        transfer = max(browser.ask("transfer", needle) for needle in ids) / stored_bytes
        cli_seconds = setup.cli.ingest("beside-browser", logs).seconds
        on_one = cli_seconds / browser.ingest_seconds(logs, events)
    with _start(setup.folder, setup.all_cores) as browser:
        on_all = cli_seconds / browser.ingest_seconds(logs, events)
        twice = _doubled(logs, setup.folder.parent / "twice.ndjson")
        on_twice = 2 * cli_seconds / browser.ingest_seconds(twice, 2 * events)
        browser.ask("openApp")
        texts = [*(query.kerf for query in queries.values()), *HEAVY_QUERIES, ""]
        searching = [task for text in texts for task in browser.ask("appSearch", text)]
        scrolling = browser.ask("appScroll", min(SCROLLED_EVENTS, events - 100))
    figures = [
        (f"an id's transfer ÷ stored, worst of {len(ids)}", transfer, TRANSFER),
        ("a file's ingest speed ÷ the CLI's, both on one core", on_one, INGEST),
        (f"the same with the browser on {cores} cores", on_all, INGEST),
        ("the same for a file twice the size", on_twice, INGEST),
        (
            f"tasks over 50 ms in {len(texts)} searches{_worst(searching)}",
            len(searching),
            LONG_TASKS,
        ),
        (
            f"the same, scrolling {SCROLLED_EVENTS:,} events{_worst(scrolling)}",
            len(scrolling),
            LONG_TASKS,
        ),
    ]
    others = [[title, target.judge(figure), str(target)] for title, figure, target in figures]
    return Figures(version, timed, others)


def _time(query: Query, setup: Setup, browser: Browser, runs: int) -> list[str]:
    say(f"Timing {query.title} in the browser")
    exact = setup.duckdb.rows(query.exact)
    edge, own = (
        speed.fastest(it, [query.kerf], query, exact, runs) for it in (setup.edge, browser)
    )
    return [query.title, f"{edge * 1000:.1f}", f"{own * 1000:.1f}", SLOWDOWN.judge(own / edge)]


def _doubled(logs: Path, path: Path) -> Path:
    with path.open("wb") as out:
        for _ in range(2):
            with logs.open("rb") as source:
                shutil.copyfileobj(source, out)
    return path


def _worst(millis: Sequence[float]) -> str:
    return f" (at most {max(millis):.0f} ms)" if millis else ""


def report(figures: Figures) -> None:
    section(
        "Queries in the browser",
        ["query", "edge", "browser", f"browser ÷ edge, {SLOWDOWN}"],
        figures.queries,
        f"Milliseconds, warm. Chromium {figures.version} and its static host share one core.",
    )
    section("Files and the app", ["in the browser", "figure", "target"], figures.others)
