"""What Kerf's two hosts have in common. Each keeps one repository for each kind of log."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from time import perf_counter
from typing import Protocol

from benchmark.engine import BenchError, Engine, Load, Rows

Stats = Mapping[str, int]


class Host(Engine, Protocol):
    def ingest(self, repository: str, logs: Path) -> Load:
        """Loads a file into a new repository."""

    def search(self, query: str, span_ms: range | None = None) -> tuple[Rows, Stats]:
        """Searches the JSON logs untimed, all of them or a span of epoch milliseconds."""


def timed_ingest(kerf: Path, repository: str, logs: Path, token: str = "") -> float:
    start = perf_counter()
    done = subprocess.run(
        [kerf, "ingest", repository, logs, "--threads", "1"],
        # The edge is on this machine, whatever proxy the environment names.
        env=os.environ | {"KERF_TOKEN": token, "NO_PROXY": "*", "no_proxy": "*"},
        capture_output=True,
        text=True,
    )
    if done.returncode != 0:
        raise BenchError(f"kerf ingest {repository} failed: {done.stderr}")
    return perf_counter() - start
