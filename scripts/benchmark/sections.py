"""The parts of the report, in the order in which they run."""

from collections.abc import Callable
from dataclasses import dataclass

from benchmark import (
    acknowledge,
    adapters,
    browser,
    cost,
    crowd,
    formats,
    functions,
    growth,
    ingest,
    latency,
    memory,
    reads,
    rebuild,
    speed,
    threads,
)
from benchmark.datasets import JSON
from benchmark.options import Options
from benchmark.queries import NAMES
from benchmark.schema import Dataset
from benchmark.trial import Trial


@dataclass(frozen=True)
class Section:
    name: str
    run: Callable[[Trial], None]
    json_only: bool = True
    needs_edge: bool = False

    def is_chosen(self, options: Options, dataset: Dataset) -> bool:
        names = NAMES if self.name == "queries" else [self.name]
        return (
            any(name in options.only for name in names)
            and (dataset is JSON or not self.json_only)
            and (options.edge or not self.needs_edge)
        )


SECTIONS = (
    Section("ingest", ingest.run, json_only=False),
    Section("queries", speed.run, json_only=False),
    Section("rebuild", rebuild.run),
    Section("threads", threads.run),
    Section("latency", latency.run, needs_edge=True),
    Section("cost", cost.run, needs_edge=True),
    Section("growth", growth.run),
    Section("reads", reads.run),
    Section("memory", memory.run, needs_edge=True),
    Section("acknowledge", acknowledge.run, needs_edge=True),
    Section("adapters", adapters.run, needs_edge=True),
    Section("formats", formats.run),
    Section("functions", functions.run),
    Section("browser", browser.run, needs_edge=True),
    # Last, since it adds events to the edge's logs.
    Section("crowd", crowd.run, needs_edge=True),
)
