"""Kerf's CLI on a folder. A search is timed as a whole process."""

import json
import os
import subprocess
from pathlib import Path
from time import perf_counter
from typing import Self

from benchmark.engine import BenchError, Rows
from benchmark.kerf import Host, Stats


class Cli(Host):
    name = "CLI"

    def __init__(self, kerf: Path, folder: Path, threads: int = 1) -> None:
        super().__init__(kerf, str(folder))
        self.folder = folder
        self._threads = threads

    def at(self, repository: str) -> Self:
        return type(self)(self.kerf, self.folder.with_name(repository))

    def stored_bytes(self) -> int:
        """All that is on disk, so that anything left behind would count."""
        return sum(path.stat().st_size for path in self.folder.rglob("*") if path.is_file())

    def run(self, text: str) -> tuple[float, Rows]:
        seconds, output = timed_process(self.search_command(text))
        return seconds, _rows(output)

    def search(self, query: str, span_ms: range | None = None) -> tuple[Rows, Stats]:
        command = [*self.search_command(query), "--stats"]
        if span_ms is not None:
            command += ["--start", str(span_ms.start), "--end", str(span_ms.stop)]
        done = subprocess.run(command, capture_output=True)
        if done.returncode != 0:
            raise BenchError(f"kerf search {query} failed: {done.stderr.decode(errors='replace')}")
        return _rows(done.stdout), json.loads(done.stderr.splitlines()[-1])

    def search_command(self, query: str) -> list[str]:
        options = ["--threads", str(self._threads), "-o", "json"]
        return [str(self.kerf), "search", self.address, query, *options]


def timed_process(command: list[str]) -> tuple[float, bytes]:
    """Gives standard output and standard error together."""
    environment = dict(os.environb)
    reader, writer = os.pipe()
    actions = [(os.POSIX_SPAWN_DUP2, writer, 1), (os.POSIX_SPAWN_DUP2, writer, 2)]
    with os.fdopen(reader, "rb") as pipe:
        start = perf_counter()
        # A fork would copy the page tables of both peers, which takes longer than a search.
        process = os.posix_spawnp(command[0], command, environment, file_actions=actions)
        os.close(writer)
        output = pipe.read()
        status = os.waitpid(process, 0)[1]
        seconds = perf_counter() - start
    if status != 0:
        raise BenchError(f"{' '.join(command)} failed: {output.decode(errors='replace')}")
    return seconds, output


def _rows(output: bytes) -> Rows:
    """A line that is no row is a warning or an error. Only a query's own `limit` may draw one."""
    lines = (line for line in output.splitlines() if not line.endswith(b"to keep to its limit"))
    try:
        return [json.loads(line) for line in lines]
    except json.JSONDecodeError as error:
        raise BenchError(f"kerf search printed: {error.doc}") from error
