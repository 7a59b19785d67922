"""ripgrep on a raw file: a witness that knows nothing of any engine."""

import subprocess
from pathlib import Path

from benchmark.engine import BenchError

NO_MATCH = 1


def count(logs: Path, *pattern: str) -> int:
    """How many lines match. `pattern` is ripgrep's flags, if any, and then its pattern."""
    return int(_run(logs, "--count", *pattern) or 0)


def lines(logs: Path, text: str) -> list[str]:
    return _run(logs, "--fixed-strings", text).splitlines()


def _run(logs: Path, *arguments: str) -> str:
    *flags, pattern = arguments
    command = ["rg", "--no-config", "--text", *flags, "--regexp", pattern, str(logs)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode not in (0, NO_MATCH):
        raise BenchError(f"rg {pattern} failed: {done.stderr}")
    return done.stdout
