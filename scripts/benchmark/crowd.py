"""Many clients at one Worker: whether any fails, and how long a heavy search holds a light one."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from http.client import HTTPException
from itertools import cycle, islice
from statistics import median
from threading import Event
from time import perf_counter, sleep

from benchmark import answers, cores, rebuild
from benchmark.edge import REQUEST_BYTES, BusyError
from benchmark.engine import BenchError, Rows, say
from benchmark.files import batches
from benchmark.queries import Query
from benchmark.report import Target, millis, section
from benchmark.trial import Trial

CLIENTS = 16
CROWD_SECONDS = 15
QUIET_SECONDS = 1
HEAVY_SECONDS = 4
PAUSE_SECONDS = 0.02
BODIES = 8
FAILURES = Target(0, "{:.0f}")
HELD_MS = Target(250, "{:.0f}")


@dataclass
class Client:
    """Sends its requests in turn, one at a time. Each gives the seconds that it took."""

    requests: Iterator[Callable[[], float]]
    pause_seconds: float = 0
    waits: list[float] = field(default_factory=list)
    refused: int = 0
    failures: Counter[str] = field(default_factory=Counter)

    def work(self, stop: Event) -> None:
        while not stop.is_set():
            start = perf_counter()
            try:
                self.waits.append(next(self.requests)())
            except BusyError:
                self.refused += 1
                self.waits.append(perf_counter() - start)
            except (BenchError, OSError, HTTPException) as error:
                self.failures[str(error)] += 1
            sleep(self.pause_seconds)


def run(trial: Trial) -> None:
    edge = trial.edge
    # Ingest goes to the repository that is searched, and a snapshot keeps the answers the same.
    snapshot = edge.ask("count()")[1]["snapshot"]

    def searcher(asked: Sequence[tuple[Query, Rows]], pause_seconds: float = 0) -> Client:
        own = edge.at(edge.repository)

        def search(query: Query, exact: Rows) -> float:
            seconds, reply = own.ask(query.kerf, snapshot=snapshot)
            answers.require(query.agrees, exact, reply["rows"], own.name, query.kerf)
            return seconds

        return Client(cycle([partial(search, *pair) for pair in asked]), pause_seconds)

    twelve = {name: (query, trial.exact(query)) for name, query in trial.queries.items()}
    mixed = list(twelve.values())
    alone, beside_heavy, in_crowd = (searcher([twelve["id"]], PAUSE_SECONDS) for _ in range(3))
    heavy = searcher([(rebuild.QUERY, rebuild.exact(trial))])
    turns = (number % len(mixed) for number in range(CLIENTS - 1))
    others = [searcher(mixed[turn:] + mixed[:turn]) for turn in turns]
    bodies = islice(batches(trial.logs, REQUEST_BYTES), BODIES)
    sender = Client(cycle([partial(edge.send_whole, body) for body in bodies]))

    say("Timing a light search alone, beside a heavy one, and in a crowd")
    _together([alone], QUIET_SECONDS)
    _together([heavy, beside_heavy], HEAVY_SECONDS)
    _together([sender, in_crowd, *others], CROWD_SECONDS)
    groups = {
        "an id, alone": [alone],
        "an id, beside one heavy search": [beside_heavy],
        "that heavy search": [heavy],
        f"an id, as one of {CLIENTS} clients during ingest": [in_crowd],
        "the other clients, each asking the twelve in turn": others,
        "that ingest": [sender],
    }
    section(
        "Many clients",
        ["requests", "ended", "as 429", "failed", "median, ms", "longest, ms"],
        [[title, *_figures(clients)] for title, clients in groups.items()],
        "The Worker has one core and one isolate. A wrong answer counts as a failure.",
    )
    failures = sum((it.failures for clients in groups.values() for it in clients), Counter[str]())
    for message, times in failures.items():
        say(f"  failed {times} times: {message}")
    trial.scores.add(f"{CLIENTS} clients and ingest: failures but 429", failures.total(), FAILURES)
    held = max(beside_heavy.waits) - median(alone.waits)
    trial.scores.add("a heavy search holds a light one, longest, ms", held * 1000, HELD_MS)


def _together(clients: Sequence[Client], seconds: float) -> None:
    stop = Event()
    with cores.on(cores.CLIENTS), ThreadPoolExecutor(len(clients)) as pool:
        working = [pool.submit(client.work, stop) for client in clients]
        try:
            sleep(seconds)
        finally:
            stop.set()
    for each in working:
        each.result()


def _figures(clients: Sequence[Client]) -> list[str]:
    waits = [wait for client in clients for wait in client.waits]
    refused = sum(client.refused for client in clients)
    failed = sum(client.failures.total() for client in clients)
    times = [millis(median(waits)), millis(max(waits))] if waits else ["", ""]
    return [str(len(waits) + failed), str(refused), str(failed), *times]
