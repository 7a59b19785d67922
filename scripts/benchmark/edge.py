"""Kerf's Worker on workerd, through scripts/dev. A search is timed over a kept-alive connection."""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from time import perf_counter
from typing import Any

from benchmark.engine import BenchError, Load, Rows, say
from benchmark.kerf import Stats, timed_ingest

ADDRESS = "127.0.0.1"
# workerd drops a connection that has been idle for five seconds.
IDLE_SECONDS = 2.0
TIMEOUT_SECONDS = 600


class Edge:
    name = "edge"

    def __init__(self, kerf: Path, port: int, token: str) -> None:
        self._kerf = kerf
        self._port = port
        self._token = token
        # http.client sets TCP_NODELAY itself.
        self._connection = HTTPConnection(ADDRESS, port, timeout=TIMEOUT_SECONDS)
        self._last_reply = 0.0

    def ingest(self, repository: str, logs: Path) -> Load:
        url = f"http://{ADDRESS}:{self._port}/{repository}"
        seconds = timed_ingest(self._kerf, url, logs, self._token)
        stored, step = 0, {"next": 0}
        while step["next"] is not None:
            step = self._post(f"{repository}/check", json.dumps({"from": step["next"]}).encode())[1]
            stored += step["stored_bytes"]
        return Load(logs.stat().st_size, stored, seconds)

    def send_whole(self, repository: str, body: bytes) -> None:
        """Ingests `body` in one request."""
        accepted, lines = self._post(f"{repository}/events", body)[1]["accepted"], body.count(b"\n")
        if accepted != lines:
            raise BenchError(f"the edge accepted {accepted} of a request's {lines} lines")

    def run(self, text: str) -> tuple[float, Rows]:
        seconds, reply = self._post("json/search", json.dumps({"query": text}).encode())
        return seconds, reply["rows"]

    def search(self, query: str, span_ms: range | None = None) -> tuple[Rows, Stats]:
        span = {} if span_ms is None else {"start": span_ms.start, "end": span_ms.stop}
        reply = self._post("json/search", json.dumps({"query": query, **span}).encode())[1]
        return reply["rows"], reply["stats"]

    def memory_bytes(self) -> int:
        """WASM memory never shrinks, so this is the most that any request so far has needed."""
        return self.search("count()")[1]["memory_bytes"]

    def _post(self, route: str, body: bytes) -> tuple[float, Any]:
        if perf_counter() - self._last_reply > IDLE_SECONDS:
            self._connection.close()
            self._connection.connect()
        headers = {"Authorization": f"Bearer {self._token}"}
        start = perf_counter()
        self._connection.request("POST", f"/api/v1/repositories/{route}", body, headers)
        response = self._connection.getresponse()
        reply = response.read()
        self._last_reply = perf_counter()
        if response.status != HTTPStatus.OK:
            raise BenchError(f"{route} {body[:200]!r} got {response.status}: {reply[:1000]!r}")
        return self._last_reply - start, json.loads(reply)


@contextmanager
def serve(dev: Path, kerf: Path, data: Path) -> Iterator[Edge]:
    """Runs an empty edge. It inherits this process's one core."""
    say("Starting the edge")
    with socket.create_server((ADDRESS, 0)) as free:
        port = free.getsockname()[1]
    token = secrets.token_hex()
    server = subprocess.Popen(
        [dev, "--empty", "--port", str(port), "--data", data],
        env=os.environ | {"KERF_ADMIN_TOKEN": token},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=sys.stderr,
        process_group=0,
    )
    try:
        while not _is_up(port):
            with suppress(subprocess.TimeoutExpired):
                raise BenchError(f"scripts/dev ended with status {server.wait(timeout=0.2)}")
        yield Edge(kerf, port, token)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGTERM)
        server.wait()


def _is_up(port: int) -> bool:
    connection = HTTPConnection(ADDRESS, port, timeout=5)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == HTTPStatus.OK
    except OSError:
        return False
    finally:
        connection.close()
