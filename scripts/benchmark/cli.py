"""Kerf's CLI on a folder. A search is timed as a whole process."""

import json
import os
import subprocess
from pathlib import Path
from time import perf_counter

from benchmark.engine import BenchError, Load, Rows
from benchmark.kerf import Stats, timed_compaction, timed_ingest


class Cli:
    name = "CLI"

    def __init__(self, kerf: Path, folder: Path) -> None:
        self._kerf = kerf
        self._folder = folder

    def ingest(self, repository: str, logs: Path) -> Load:
        return timed_ingest(self._kerf, str(self._folder / repository), logs)

    def compact(self, repository: str, loaded: Load) -> Load:
        folder = self._folder / repository
        seconds = timed_compaction(self._kerf, str(folder), loaded).seconds
        # All that is on disk, so that anything left behind would count.
        stored = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        return Load(loaded.raw_bytes, stored, seconds)

    def run(self, text: str) -> tuple[float, Rows]:
        command, environment = self._command(text), dict(os.environb)
        reader, writer = os.pipe()
        actions = [(os.POSIX_SPAWN_DUP2, writer, 1), (os.POSIX_SPAWN_DUP2, writer, 2)]
        with os.fdopen(reader, "rb") as pipe:
            start = perf_counter()
            # A fork would copy the page tables of both peers, which takes longer than a search.
            process = os.posix_spawn(self._kerf, command, environment, file_actions=actions)
            os.close(writer)
            output = pipe.read()
            status = os.waitpid(process, 0)[1]
            seconds = perf_counter() - start
        if status != 0:
            raise BenchError(f"kerf search {text} failed: {output.decode(errors='replace')}")
        return seconds, _rows(output)

    def search(self, query: str, span_ms: range | None = None) -> tuple[Rows, Stats]:
        command = [*self._command(query), "--stats"]
        if span_ms is not None:
            command += ["--start", str(span_ms.start), "--end", str(span_ms.stop)]
        done = subprocess.run(command, capture_output=True)
        if done.returncode != 0:
            raise BenchError(f"kerf search {query} failed: {done.stderr.decode(errors='replace')}")
        return _rows(done.stdout), json.loads(done.stderr.splitlines()[-1])

    def _command(self, query: str) -> list[str]:
        repository = str(self._folder / "json")
        return [str(self._kerf), "search", repository, query, "--threads", "1", "-o", "json"]


def _rows(output: bytes) -> Rows:
    """A line that is no row is a warning or an error. Only a query's own `limit` may draw one."""
    lines = (line for line in output.splitlines() if not line.endswith(b"to keep to its limit"))
    try:
        return [json.loads(line) for line in lines]
    except json.JSONDecodeError as error:
        raise BenchError(f"kerf search printed: {error.doc}") from error
