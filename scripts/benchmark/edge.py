"""A client of Kerf's Worker. A search is timed over a kept-alive connection."""

import json
import secrets
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from time import perf_counter
from typing import Any, Self

from benchmark.engine import BenchError, Load, Rows
from benchmark.files import batches
from benchmark.kerf import Host, Stats
from benchmark.workerd import ADDRESS, Server

REQUEST_BYTES = 5_000_000
# workerd drops a connection that has been idle for five seconds.
IDLE_SECONDS = 2.0
TIMEOUT_SECONDS = 600


class BusyError(BenchError):
    """A 429."""


class Edge(Host):
    name = "edge"

    def __init__(self, kerf: Path, server: Server, repository: str) -> None:
        super().__init__(kerf, f"http://{ADDRESS}:{server.port}/{repository}", server.token)
        self.server = server
        self.repository = repository
        # http.client sets TCP_NODELAY itself.
        self._connection = HTTPConnection(ADDRESS, server.port, timeout=TIMEOUT_SECONDS)
        self._last_reply = 0.0

    def at(self, repository: str) -> Self:
        """It has a connection of its own."""
        return type(self)(self.kerf, self.server, repository)

    def load(self, logs: Path) -> Load:
        """One request after another, each until its events are durable and searchable."""
        seconds = sum(self._ingest(body)[0] for body in batches(logs, REQUEST_BYTES))
        self.flush()
        return Load(logs.stat().st_size, self.stored_bytes(), seconds)

    def send_whole(self, body: bytes) -> float:
        """Ingests `body` in one request, and gives the seconds until its reply."""
        seconds, accepted = self._ingest(body)
        if accepted != (lines := body.count(b"\n")):
            raise BenchError(f"the edge accepted {accepted} of a request's {lines} lines")
        return seconds

    def flush(self) -> None:
        self._post("flush", b"")

    def count(self, condition: str) -> int:
        return int(self.run(f"{condition} | count()")[1][0]["_count"])

    def empty_request(self) -> float:
        """The seconds that the emulator takes over a request that does nothing."""
        return self.send("GET", "/health")[0]

    def ask(self, query: str, **options: object) -> tuple[float, Any]:
        """The seconds that a search took, and its whole reply."""
        return self._post("search", json.dumps({"query": query, **options}).encode())

    def run(self, text: str) -> tuple[float, Rows]:
        # A peer gives every event of an id, and a page has 200 unless it is asked for more.
        seconds, reply = self.ask(text, limit=10_000)
        return seconds, reply["rows"]

    def search(self, query: str, span_ms: range | None = None) -> tuple[Rows, Stats]:
        span = {} if span_ms is None else {"start": span_ms.start, "end": span_ms.stop}
        reply = self.ask(query, **span)[1]
        return reply["rows"], reply["stats"]

    def memory_bytes(self) -> int:
        """WASM memory never shrinks, so this is the most that any request so far has needed."""
        return self.search("count()")[1]["memory_bytes"]

    def send(
        self, method: str, path: str, body: bytes = b"", key: str | None = None
    ) -> tuple[float, bytes]:
        """Gives the seconds until the whole reply had come, and its body."""
        headers = {"Authorization": f"Bearer {self._token}"}
        headers |= {"Idempotency-Key": key} if key else {}
        if perf_counter() - self._last_reply > IDLE_SECONDS:
            self._connection.close()
            self._connection.connect()
        # Until there is a reply, the connection is not fit to be used again.
        self._last_reply = 0.0
        start = perf_counter()
        self._connection.request(method, path, body, headers)
        response = self._connection.getresponse()
        reply = response.read()
        self._last_reply = perf_counter()
        if response.status not in (HTTPStatus.OK, HTTPStatus.NO_CONTENT):
            error = BusyError if response.status == HTTPStatus.TOO_MANY_REQUESTS else BenchError
            raise error(f"{path} {body[:200]!r} got {response.status}: {reply[:1000]!r}")
        return self._last_reply - start, reply

    def _ingest(self, body: bytes) -> tuple[float, int]:
        seconds, reply = self._post("events", body, key=secrets.token_hex())
        return seconds, reply["accepted"]

    def _post(self, route: str, body: bytes, key: str | None = None) -> tuple[float, Any]:
        path = f"/api/v1/repositories/{self.repository}/{route}"
        seconds, reply = self.send("POST", path, body, key)
        return seconds, json.loads(reply)
