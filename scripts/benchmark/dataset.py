"""The generated logs, and what is kept about them from run to run."""

import json
import subprocess
from collections.abc import Callable
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path

import zstandard

from benchmark.engine import Load, say

KINDS = ("json", "access", "text")


@dataclass(frozen=True)
class Dataset:
    generator: Path
    size: int
    seed: int
    kept: Path

    def logs(self, kind: str, size: int | None = None) -> Path:
        """Generates the file if it is not there yet."""
        arguments = ["--kind", kind, "--bytes", str(size or self.size), "--seed", str(self.seed)]
        # The name holds a hash of a sample, so that a changed generator gets new files.
        sample = subprocess.check_output([self.generator, "--kind", kind, "--bytes", "2000000"])
        version = sha256(sample).hexdigest()[:8]
        path = self.kept / f"{kind}-{size or self.size}-{self.seed}-{version}.log"
        if not path.exists():
            say(f"Generating {path.name}")
            unfinished = path.with_suffix(".unfinished")
            with unfinished.open("wb") as out:
                subprocess.run([self.generator, *arguments], stdout=out, check=True)
            unfinished.rename(path)
        return path


def load_once(record: Path, load: Callable[[], Load]) -> Load:
    """Calls `load` unless an earlier run finished it and left `record`."""
    if not record.exists():
        record.write_text(json.dumps(asdict(load())))
    return Load(**json.loads(record.read_text()))


def zstd_ratio(logs: Path) -> float:
    """Raw over stored bytes when the whole file goes through zstd -3."""
    with logs.open("rb") as source:
        stored = sum(map(len, zstandard.ZstdCompressor(level=3).read_to_iter(source)))
    return logs.stat().st_size / stored
