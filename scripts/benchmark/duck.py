"""DuckDB, in this process, with a typed schema. It also supplies the exact answers."""

from pathlib import Path
from time import perf_counter

import duckdb

from benchmark.dataset import load_once
from benchmark.engine import Load, Rows, say

STAGE = """
CREATE TEMP TABLE staged AS
SELECT * EXCLUDE (http), http.* FROM read_ndjson(?, columns = {
    timestamp: 'TIMESTAMP', level: 'TEXT', service: 'TEXT', region: 'TEXT', pod: 'TEXT',
    trace_id: 'UUID', user_id: 'TEXT', message: 'TEXT',
    http: 'STRUCT(method TEXT, path TEXT, status SMALLINT, duration_ms DECIMAL(9, 2), bytes INT)'
})
"""

ENUMS = ("level", "service", "region", "pod", "method")

# DuckDB chooses its own compression: forcing zstd on the message makes its scans slower.
TABLE = """
CREATE TABLE logs (
    timestamp TIMESTAMP, level level_name, service service_name, region region_name, pod pod_name,
    trace_id UUID, user_id TEXT, message TEXT,
    method method_name, path TEXT, status SMALLINT, duration_ms DECIMAL(9, 2), bytes INT
);
INSERT INTO logs BY NAME SELECT * FROM staged ORDER BY timestamp;
CHECKPOINT;
"""


class DuckDB:
    name = "DuckDB"
    version = duckdb.__version__

    def __init__(self, logs: Path) -> None:
        self._file = logs.with_suffix(".duckdb")
        self.load = load_once(logs.with_suffix(".duckdb.json"), lambda: self._load(logs))
        self._connection = self._connect()

    def _connect(self) -> duckdb.DuckDBPyConnection:
        # Older storage formats, which are the default, lack the best compression for strings.
        connection = duckdb.connect(
            self._file, config={"threads": 1, "storage_compatibility_version": "latest"}
        )
        return connection.execute("SET enable_progress_bar = false")

    def _load(self, logs: Path) -> Load:
        say("Loading DuckDB")
        for leftover in (self._file, self._file.with_suffix(".duckdb.wal")):
            leftover.unlink(missing_ok=True)
        with self._connect() as connection:
            start = perf_counter()
            connection.execute(STAGE, [str(logs)])
            for column in ENUMS:
                values = f"SELECT DISTINCT {column} FROM staged WHERE {column} IS NOT NULL"
                connection.execute(f"CREATE TYPE {column}_name AS ENUM ({values})")
            connection.execute(TABLE)
            seconds = perf_counter() - start
        return Load(logs.stat().st_size, self._file.stat().st_size, seconds)

    def run(self, text: str) -> tuple[float, Rows]:
        start = perf_counter()
        rows = self._connection.execute(text).fetchall()
        seconds = perf_counter() - start
        names = [column[0] for column in self._connection.description]
        return seconds, [dict(zip(names, row, strict=True)) for row in rows]

    def rows(self, text: str, span_ms: range | None = None) -> Rows:
        """Runs a query untimed, on all events or those in a span of epoch milliseconds."""
        if span_ms is not None:
            within = (
                f"epoch_ms(timestamp) >= {span_ms.start} AND epoch_ms(timestamp) < {span_ms.stop}"
            )
            text = f"WITH logs AS (FROM main.logs WHERE {within}) {text}"
        return self.run(text)[1]

    def close(self) -> None:
        self._connection.close()
