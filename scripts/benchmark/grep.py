"""ripgrep on a raw file: a witness that knows nothing of any engine."""

import subprocess
from pathlib import Path

from benchmark.engine import BenchError

NO_MATCH = 1


def count(logs: Path, *arguments: str) -> int:
    """How many lines match. `arguments` are ripgrep's flags, if any, and then its pattern."""
    *flags, pattern = arguments
    command = ["rg", "--no-config", "--text", "--count", *flags, "--regexp", pattern, str(logs)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode not in (0, NO_MATCH):
        raise BenchError(f"rg {pattern} failed: {done.stderr}")
    return int(done.stdout or 0)
