"""What Kerf's two hosts have in common. An instance of either stands for one repository."""

import json
import os
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from time import perf_counter
from typing import Any, Self

from benchmark.engine import BenchError, Load, Rows

Stats = Mapping[str, int]


class Host(ABC):
    name: str

    def __init__(self, kerf: Path, address: str, token: str = "") -> None:
        self.kerf = kerf
        self.address = address
        self._token = token

    @abstractmethod
    def at(self, repository: str) -> Self:
        """Another repository of the same host."""

    @abstractmethod
    def run(self, text: str) -> tuple[float, Rows]: ...

    @abstractmethod
    def search(self, query: str, span_ms: range | None = None) -> tuple[Rows, Stats]:
        """Searches untimed, all events or those in a span of epoch milliseconds."""

    def ingest(self, logs: Path, threads: int = 1) -> Load:
        """Loads a file with `kerf ingest`."""
        return self._timed(logs.stat().st_size, "ingest", str(logs), "--threads", str(threads))

    def load(self, logs: Path) -> Load:
        """Loads a file in the way that is usual for this host."""
        return self.ingest(logs)

    def compact(self, loaded: Load) -> Load:
        """Compacts until that is done."""
        return self._timed(loaded.raw_bytes, "compact")

    def info(self) -> Mapping[str, Any]:
        return dict(json.loads(self.command("info", "-o", "json")))

    def stored_bytes(self) -> int:
        info = self.info()
        return int(info["stored_bytes"] + info["catalog_bytes"])

    def command(self, verb: str, *arguments: str) -> str:
        done = subprocess.run(
            [self.kerf, verb, self.address, *arguments],
            # The edge is on this machine, whatever proxy the environment names.
            env=os.environ | {"KERF_TOKEN": self._token, "NO_PROXY": "*", "no_proxy": "*"},
            capture_output=True,
            text=True,
        )
        # Events without their times would have been read as mere text, which is less work.
        if done.returncode != 0 or "no usable time" in done.stderr:
            raise BenchError(f"kerf {verb} {self.address} failed: {done.stderr}")
        return done.stdout

    def _timed(self, raw_bytes: int, verb: str, *arguments: str) -> Load:
        start = perf_counter()
        self.command(verb, *arguments)
        seconds = perf_counter() - start
        return Load(raw_bytes, self.stored_bytes(), seconds)
