"""What the benchmark asks of every engine, Kerf or peer."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

Row = Mapping[str, Any]
Rows = Sequence[Row]


class BenchError(Exception):
    """The run cannot go on, or its figures would not be true."""


@dataclass(frozen=True)
class Load:
    """The cost of loading one file."""

    raw_bytes: int
    stored_bytes: int
    seconds: float

    @property
    def ratio(self) -> float:
        return self.raw_bytes / self.stored_bytes

    @property
    def megabytes_a_second(self) -> float:
        return self.raw_bytes / 1e6 / self.seconds


class Engine(Protocol):
    name: str

    def run(self, text: str) -> tuple[float, Rows]:
        """Runs a query. The seconds end when the whole reply has arrived."""


def say(message: str) -> None:
    """Progress goes to standard error, so that standard output is only the report."""
    print(message, file=sys.stderr, flush=True)
