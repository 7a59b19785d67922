"""The log files: generated or unpacked once, and kept from run to run."""

import re
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO

import zstandard

from benchmark.engine import say
from benchmark.schema import Dataset


@dataclass(frozen=True)
class Files:
    generator: Path
    size: int
    seed: int
    real: Path
    kept: Path

    def of(self, dataset: Dataset) -> Path:
        if dataset.file is None:
            return self.generated(dataset.name)
        archive = self.real / dataset.file
        path = self.kept / f"{dataset.name}-{short_hash(archive.read_bytes())}.log"
        return _recoded(archive, path, zstandard.ZstdDecompressor())

    def generated(self, kind: str, size: int | None = None, *options: str) -> Path:
        command = [str(self.generator), "--kind", kind, *options]
        # The name holds a hash of a sample, so that a changed generator gets new files.
        version = short_hash(subprocess.check_output([*command, "--bytes", "2000000"]))
        command += ["--bytes", str(size or self.size), "--seed", str(self.seed)]
        path = self.kept / f"{kind}-{size or self.size}-{self.seed}-{version}.log"
        return _made(path, lambda out: subprocess.run(command, stdout=out, check=True))


def short_hash(content: bytes) -> str:
    return sha256(content).hexdigest()[:8]


def compressed(logs: Path) -> Path:
    """The whole file under zstd -3."""
    return _recoded(logs, logs.with_suffix(".zst"), zstandard.ZstdCompressor(level=3))


def one_event_a_line(dataset: Dataset, logs: Path) -> Path:
    """For the peers, which leave it to a shipper to join the lines of a stack trace."""
    if not (dataset.lines and dataset.lines.continuation):
        return logs
    inner_line_end = re.compile(rb"\n(?=%s)" % dataset.lines.continuation)
    return _made(
        logs.with_suffix(".joined"),
        lambda out: out.write(inner_line_end.sub(b"\t", logs.read_bytes())),
    )


def batches(logs: Path, size: int) -> Iterator[bytes]:
    """Whole lines, about `size` bytes at a time."""
    with logs.open("rb") as file:
        while batch := file.read(size) + file.readline():
            yield batch


def shares(logs: Path, count: int) -> Iterator[bytes]:
    """Whole lines, in `count` parts of about one size."""
    size = logs.stat().st_size
    with logs.open("rb") as file:
        for number in range(1, count + 1):
            yield file.read(size * number // count - file.tell()) + file.readline()


def _recoded(
    source: Path, path: Path, codec: zstandard.ZstdCompressor | zstandard.ZstdDecompressor
) -> Path:
    with source.open("rb") as file:
        return _made(path, lambda out: codec.copy_stream(file, out))


def _made(path: Path, write: Callable[[BinaryIO], object]) -> Path:
    if not path.exists():
        say(f"Making {path.name}")
        unfinished = path.with_suffix(".unfinished")
        with unfinished.open("wb") as out:
            write(out)
        unfinished.rename(path)
    return path
