"""Measures what ingest, maintenance and searches use of the things that Cloudflare bills."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from math import ceil
from pathlib import Path

from benchmark import answers
from benchmark.engine import say
from benchmark.files import batches
from benchmark.metered import MeteredEdge
from benchmark.prices import Usage
from benchmark.trial import Trial

DAY_SECONDS = 86_400
BATCH_AGE_SECONDS = 30
TICK_SECONDS = 60


@dataclass(frozen=True)
class Traffic:
    """A steady stream of logs, spread evenly over some repositories."""

    title: str
    bytes_a_day: float
    request_bytes: int
    repositories: int
    replayed_seconds: int
    """How much of one repository's share is measured."""

    @property
    def bytes_a_second(self) -> float:
        """To one repository."""
        return self.bytes_a_day / DAY_SECONDS / self.repositories


@dataclass(frozen=True)
class Replay:
    raw_bytes: int
    stored_bytes: int
    ingest: Usage
    maintenance: Usage


def replay(edge: MeteredEdge, logs: Path, traffic: Traffic) -> Replay:
    """Sends the traffic without its pauses, with a flush and a tick wherever one would be due.

    It ends with all compacted by hand, which stands for the merges that would come later.
    """
    say(f"Replaying {traffic.title}")
    ingest, maintenance = defaultdict[str, float](float), defaultdict[str, float](float)
    requests = ceil(traffic.bytes_a_second * traffic.replayed_seconds / traffic.request_bytes)
    in_a_batch = ceil(traffic.bytes_a_second * BATCH_AGE_SECONDS / traffic.request_bytes)
    bodies = islice(batches(logs, traffic.request_bytes), requests)
    raw_bytes = flushes = 0
    while batch := list(islice(bodies, in_a_batch)):
        with _adding(edge, ingest):
            for body in batch:
                edge.send_whole(body)
            edge.flush()
        raw_bytes += sum(map(len, batch))
        flushes += 1
        if flushes * BATCH_AGE_SECONDS % TICK_SECONDS == 0:
            with _adding(edge, maintenance):
                edge.tick()
    with _adding(edge, maintenance):
        edge.command("compact")
    return Replay(raw_bytes, edge.stored_bytes(), ingest, maintenance)


def search(edge: MeteredEdge, trial: Trial) -> Usage:
    """The mean of the twelve queries, with every read counted as if the cache were empty."""
    say("Metering searches")
    queries = trial.queries.values()
    stats = []
    # This round also gives V8 time to compile.
    for query in queries:
        rows, own = edge.search(query.kerf)
        answers.require(query.agrees, trial.exact(query), rows, edge.name, query.kerf)
        stats.append(own)
    used = defaultdict[str, float](float)
    with _adding(edge, used):
        for query in queries:
            edge.search(query.kerf)
    used["reads"] = sum(own["object_reads"] for own in stats)
    used["bytes_read"] = sum(own["bytes_read"] for own in stats)
    return {key: amount / len(queries) for key, amount in used.items()}


@contextmanager
def _adding(edge: MeteredEdge, total: defaultdict[str, float]) -> Iterator[None]:
    def so_far() -> Usage:
        return edge.counts() | {"cpu_ms": edge.server.cpu_seconds() * 1000}

    before = so_far()
    yield
    for key, amount in so_far().items():
        total[key] += amount - before[key]
