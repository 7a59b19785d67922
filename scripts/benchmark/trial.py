"""One dataset in every engine. Each part is made when a section first asks for it."""

import os
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmark import workerd
from benchmark.cli import Cli
from benchmark.clickhouse import ClickHouse
from benchmark.duck import DuckDB
from benchmark.edge import Edge
from benchmark.engine import BenchError, Load, Rows, say
from benchmark.files import Files, one_event_a_line
from benchmark.kerf import Host
from benchmark.needles import Needles, Picker
from benchmark.options import Options
from benchmark.queries import Query, twelve
from benchmark.report import Scorecard
from benchmark.schema import Dataset


@dataclass(frozen=True)
class Bench:
    """What the trials of a run share."""

    options: Options
    kerf: Path
    files: Files
    scores: Scorecard


@dataclass(frozen=True)
class Stored:
    """The logs in one of Kerf's hosts."""

    loaded: Load
    compacted: Load


class Trial:
    def __init__(self, bench: Bench, dataset: Dataset, scratch: Path, stack: ExitStack) -> None:
        self.options, self.kerf = bench.options, bench.kerf
        self.files, self.scores = bench.files, bench.scores
        self.dataset = dataset
        self.scratch = scratch
        self.stored: dict[str, Stored] = {}
        self._stack = stack
        self._exact: dict[str, Rows] = {}
        # A load's time must be of this run.
        self._afresh = "ingest" in self.options.only

    @cached_property
    def logs(self) -> Path:
        return self.files.of(self.dataset)

    @cached_property
    def clickhouse(self) -> ClickHouse:
        peer = ClickHouse(self.dataset, self._peers_logs(), self._afresh)
        return self._stack.enter_context(closing(peer))

    @cached_property
    def duckdb(self) -> DuckDB:
        peer = DuckDB(self.dataset, self._peers_logs(), self._afresh)
        return self._stack.enter_context(closing(peer))

    @cached_property
    def picker(self) -> Picker:
        return Picker(self.dataset, self._peers_logs(), self.duckdb, self.options.seed)

    @cached_property
    def needles(self) -> Needles:
        return self.picker.pick(self.clickhouse)

    @cached_property
    def queries(self) -> dict[str, Query]:
        return twelve(self.dataset, self.needles)

    def exact(self, query: Query) -> Rows:
        if query.exact not in self._exact:
            self._exact[query.exact] = self.duckdb.rows(query.exact)
        return self._exact[query.exact]

    @cached_property
    def empty_cli(self) -> Cli:
        return Cli(self.kerf, self.scratch / "cli" / "empty")

    @cached_property
    def empty_edge(self) -> Edge:
        server = self._stack.enter_context(workerd.serve(self.scratch / "edge"))
        return Edge(self.kerf, server, "empty")

    @property
    def empty_hosts(self) -> list[Host]:
        return [self.empty_cli, self.empty_edge] if self.options.edge else [self.empty_cli]

    @cached_property
    def cli(self) -> Cli:
        """With the logs in it, compacted."""
        cli = self.empty_cli.at(self.dataset.name)
        self._store(cli)
        return cli

    @cached_property
    def edge(self) -> Edge:
        """With the logs in it, compacted."""
        edge = self.empty_edge.at(self.dataset.name)
        self._store(edge)
        return edge

    @property
    def hosts(self) -> list[Host]:
        return [self.cli, self.edge] if self.options.edge else [self.cli]

    def _peers_logs(self) -> Path:
        path = one_event_a_line(self.dataset, self.logs)
        _settle(path)
        return path

    def _store(self, host: Host) -> None:
        events = self.duckdb.count()
        say(f"Loading and compacting {self.dataset.name} logs: {host.name}")
        _settle(self.logs)
        loaded = host.load(self.logs)
        self.stored[host.name] = Stored(loaded, host.compact(loaded))
        if (own := host.info()["events"]) != events:
            raise BenchError(f"the {host.name} has {own} events, and DuckDB {events}")
        os.sync()


def _settle(logs: Path) -> None:
    """No load should wait for the disk, either to read its file or for what another has written."""
    os.sync()
    with logs.open("rb", buffering=0) as file:
        while file.read(1 << 20):
            pass
