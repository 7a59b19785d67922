"""Which cores the engines run on."""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ALL = sorted(os.sched_getaffinity(0))
ENGINES = set(ALL[-1:])
TWO = set(ALL[-2:])
# For a crowd of clients, which would otherwise take their time from the Worker.
CLIENTS = set(ALL[:1])


def pin() -> None:
    """Later threads and children inherit the core; importing the peers has started some already."""
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(thread.name), ENGINES)


@contextmanager
def on(cores: set[int]) -> Iterator[None]:
    """Moves the calling thread, and so whatever it starts meanwhile."""
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, ENGINES)


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())
