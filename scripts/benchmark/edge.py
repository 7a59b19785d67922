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
from benchmark.kerf import Stats, timed_compaction, timed_ingest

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
        return timed_ingest(self._kerf, self._url(repository), logs, self._token)

    def compact(self, repository: str, loaded: Load) -> Load:
        return timed_compaction(self._kerf, self._url(repository), loaded, self._token)

    def send_whole(self, repository: str, body: bytes) -> float:
        """Ingests `body` in one request, and gives the seconds until its reply."""
        seconds, reply = self._post(f"{repository}/events", body, key=secrets.token_hex())
        accepted, lines = reply["accepted"], body.count(b"\n")
        if accepted != lines:
            raise BenchError(f"the edge accepted {accepted} of a request's {lines} lines")
        return seconds

    def ship(self, path: str, body: bytes) -> float:
        """Posts to any path, and gives the seconds until its reply."""
        return self._send("POST", path, body, {"Authorization": f"Bearer {self._token}"})[0]

    def flush(self, repository: str) -> None:
        self._post(f"{repository}/flush", b"")

    def count(self, repository: str, condition: str) -> int:
        body = json.dumps({"query": f"{condition} | count()"}).encode()
        return int(self._post(f"{repository}/search", body)[1]["rows"][0]["_count"])

    def empty_request(self) -> float:
        """The seconds that the emulator takes over a request that does nothing."""
        return self._send("GET", "/health", b"", {})[0]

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

    def _url(self, repository: str) -> str:
        return f"http://{ADDRESS}:{self._port}/{repository}"

    def _post(self, route: str, body: bytes, key: str | None = None) -> tuple[float, Any]:
        headers = {"Authorization": f"Bearer {self._token}"}
        headers |= {"Idempotency-Key": key} if key else {}
        return self._send("POST", f"/api/v1/repositories/{route}", body, headers)

    def _send(
        self, method: str, route: str, body: bytes, headers: dict[str, str]
    ) -> tuple[float, Any]:
        if perf_counter() - self._last_reply > IDLE_SECONDS:
            self._connection.close()
            self._connection.connect()
        start = perf_counter()
        self._connection.request(method, route, body, headers)
        response = self._connection.getresponse()
        reply = response.read()
        self._last_reply = perf_counter()
        if response.status not in (HTTPStatus.OK, HTTPStatus.NO_CONTENT):
            raise BenchError(f"{route} {body[:200]!r} got {response.status}: {reply[:1000]!r}")
        return self._last_reply - start, json.loads(reply or b"null")


@contextmanager
def serve(dev: Path, kerf: Path, data: Path) -> Iterator[Edge]:
    """Runs an empty edge. It inherits this process's one core, so no cron may work beside it."""
    say("Starting the edge")
    with socket.create_server((ADDRESS, 0)) as free:
        port = free.getsockname()[1]
    token = secrets.token_hex()
    server = subprocess.Popen(
        [dev, "--empty", "--no-cron", "--port", str(port), "--data", data],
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
