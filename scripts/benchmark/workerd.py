"""A built Worker under `wrangler dev`, on the engines' core."""

import os
import secrets
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from time import monotonic

from benchmark.engine import BenchError, say

ROOT = Path(__file__).resolve().parents[2]
CONFIG = ROOT / "wrangler.toml"
ADDRESS = "127.0.0.1"
START_SECONDS = 120


@dataclass(frozen=True)
class Server:
    port: int
    token: str
    process_group: int

    def cpu_seconds(self) -> float:
        """Of the busiest workerd: the one with the Worker, its objects and the emulated bucket."""
        ticks = 0
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                name, _, rest = stat.read_text().rpartition(") ")
                fields = rest.split()
                group, user, system = (int(fields[place]) for place in (2, 11, 12))
                if group == self.process_group and name.endswith("(workerd"):
                    ticks = max(ticks, user + system)
        return ticks / os.sysconf("SC_CLK_TCK")


@contextmanager
def serve(data: Path, config: Path = CONFIG) -> Iterator[Server]:
    """Nothing fires the cron trigger, so no maintenance works beside what is being timed."""
    say("Starting the edge")
    with socket.create_server((ADDRESS, 0)) as free:
        port = free.getsockname()[1]
    token = secrets.token_hex()
    wrangler = subprocess.Popen(
        [
            *("wrangler", "dev", "--config", config, "--persist-to", data, "--test-scheduled"),
            *("--ip", ADDRESS, "--port", str(port), "--inspector-port", "0"),
            *("--env-file", os.devnull, "--log-level", "error"),
        ],
        env=os.environ
        | {
            "KERF_ADMIN_TOKEN": token,
            "WRANGLER_REGISTRY_PATH": str(data / "registry"),
            "WRANGLER_LOG_PATH": str(data / "logs"),
        },
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr,
        process_group=0,
    )
    try:
        deadline = monotonic() + START_SECONDS
        while not _is_up(port):
            with suppress(subprocess.TimeoutExpired):
                raise BenchError(f"wrangler ended with status {wrangler.wait(timeout=0.2)}")
            if monotonic() > deadline:
                raise BenchError(f"the Worker did not answer within {START_SECONDS} s")
        yield Server(port, token, wrangler.pid)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(wrangler.pid, signal.SIGTERM)
        wrangler.wait()


def _is_up(port: int) -> bool:
    connection = HTTPConnection(ADDRESS, port, timeout=5)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == HTTPStatus.OK
    except OSError:
        return False
    finally:
        connection.close()
