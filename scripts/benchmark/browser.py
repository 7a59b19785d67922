"""The engine and the app in headless Chromium, over the CLI's folder on a static host."""

import json
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmark import cores, speed
from benchmark.engine import BenchError, Rows, say
from benchmark.queries import Query
from benchmark.report import Target, millis, section
from benchmark.trial import Trial

SLOWDOWN = Target(2, "{:.2f}")
TRANSFER = Target(0.05, "{:.2%}")
INGEST = Target(0.5, "{:.2f}", is_floor=True)
LONG_TASKS = Target(0, "{:.0f}")
ID_COUNT = 60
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
def _start(folder: Path, allowed: set[int]) -> Iterator[Browser]:
    cpus = ",".join(map(str, allowed))
    command = ["taskset", "-c", cpus, "node", str(Path(__file__).with_suffix(".mjs")), str(folder)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as driver:
        yield Browser(driver)


def run(trial: Trial) -> None:
    logs, queries, cli = trial.logs, trial.queries, trial.cli
    events, ids = trial.duckdb.count(), trial.picker.ids()[:ID_COUNT]
    with _start(cli.folder, cores.ENGINES) as browser:
        version = browser.ask("version")
        browser.ask("open")
        timed = [_time(query, trial, browser) for query in queries.values()]
        stored_bytes = cli.search("count()")[1]["stored_bytes"]
        transfer = max(browser.ask("transfer", needle) for needle in ids) / stored_bytes
        cli_seconds = cli.at("beside-browser").ingest(logs).seconds
        on_one = cli_seconds / browser.ingest_seconds(logs, events)
    with _start(cli.folder, set(cores.ALL)) as browser:
        on_all = cli_seconds / browser.ingest_seconds(logs, events)
        twice = _doubled(logs, trial.scratch / "twice.ndjson")
        on_twice = 2 * cli_seconds / browser.ingest_seconds(twice, 2 * events)
        browser.ask("openApp")
        texts = [*(query.kerf for query in queries.values()), *HEAVY_QUERIES, ""]
        searching = [task for text in texts for task in browser.ask("appSearch", text)]
        scrolling = browser.ask("appScroll", min(SCROLLED_EVENTS, events - 100))
    figures = [
        (f"an id's transfer ÷ stored, worst of {len(ids)}", transfer, TRANSFER),
        ("a file's ingest speed ÷ the CLI's, both on one core", on_one, INGEST),
        (f"the same with the browser on {len(cores.ALL)} cores", on_all, INGEST),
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
    section(
        "Queries in the browser",
        ["query", "edge", "browser", f"browser ÷ edge, {SLOWDOWN}"],
        timed,
        f"Milliseconds, warm. Chromium {version} and its static host share one core.",
    )
    section("Files and the app", ["in the browser", "figure", "target"], others)


def _time(query: Query, trial: Trial, browser: Browser) -> list[str]:
    say(f"Timing {query.title} in the browser")
    exact = trial.exact(query)
    edge, own = (
        speed.fastest(it, [query.kerf], query, exact, trial.options.runs)
        for it in (trial.edge, browser)
    )
    return [query.title, millis(edge), millis(own), SLOWDOWN.judge(own / edge)]


def _doubled(logs: Path, path: Path) -> Path:
    with path.open("wb") as out:
        for _ in range(2):
            with logs.open("rb") as source:
                shutil.copyfileobj(source, out)
    return path


def _worst(tasks_ms: Sequence[float]) -> str:
    return f" (at most {max(tasks_ms):.0f} ms)" if tasks_ms else ""
