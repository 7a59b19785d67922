"""What Kerf's two hosts have in common. Each keeps one repository for each kind of log."""

import json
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

    def compact(self, repository: str, loaded: Load) -> Load:
        """Compacts a repository until that is done."""

    def search(self, query: str, span_ms: range | None = None) -> tuple[Rows, Stats]:
        """Searches the JSON logs untimed, all of them or a span of epoch milliseconds."""


def timed_ingest(kerf: Path, repository: str, logs: Path, token: str = "") -> Load:
    command = ["ingest", repository, str(logs), "--threads", "1"]
    return _timed_write(kerf, command, logs.stat().st_size, token)


def timed_compaction(kerf: Path, repository: str, loaded: Load, token: str = "") -> Load:
    return _timed_write(kerf, ["compact", repository], loaded.raw_bytes, token)


def _timed_write(kerf: Path, command: list[str], raw_bytes: int, token: str) -> Load:
    start = perf_counter()
    _run(kerf, command, token)
    seconds = perf_counter() - start
    info = json.loads(_run(kerf, ["info", command[1], "-o", "json"], token))
    return Load(raw_bytes, info["stored_bytes"] + info["catalog_bytes"], seconds)


def _run(kerf: Path, command: list[str], token: str) -> str:
    done = subprocess.run(
        [kerf, *command],
        # The edge is on this machine, whatever proxy the environment names.
        env=os.environ | {"KERF_TOKEN": token, "NO_PROXY": "*", "no_proxy": "*"},
        capture_output=True,
        text=True,
    )
    # Events without their times would have been read as mere text, which is less work.
    if done.returncode != 0 or "no usable time" in done.stderr:
        raise BenchError(f"kerf {' '.join(command)} failed: {done.stderr}")
    return done.stdout
