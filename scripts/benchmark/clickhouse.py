"""ClickHouse, in this process, with the schema and indexes that suit these queries."""

import json
import os
import shutil
from pathlib import Path
from time import perf_counter

from chdb.session import Session

from benchmark.dataset import load_once
from benchmark.engine import Load, Rows, say

# An event without HTTP fields has zeros, which are cheaper to scan than nulls.
TABLE = """
CREATE TABLE logs (
    timestamp DateTime64(3, 'UTC') CODEC(Delta, ZSTD),
    level LowCardinality(String) CODEC(ZSTD),
    service LowCardinality(String) CODEC(ZSTD),
    region LowCardinality(String) CODEC(ZSTD),
    pod LowCardinality(String) CODEC(ZSTD),
    trace_id UUID CODEC(ZSTD),
    user_id String CODEC(ZSTD),
    message String CODEC(ZSTD),
    method LowCardinality(String) CODEC(ZSTD),
    path String CODEC(ZSTD),
    status UInt16 CODEC(ZSTD),
    duration_ms Float32 CODEC(ZSTD),
    bytes UInt32 CODEC(ZSTD),
    INDEX trace_ids trace_id TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX words message TYPE text(tokenizer = 'splitByNonAlpha')
) ENGINE = MergeTree ORDER BY timestamp
"""

INSERT = """
INSERT INTO logs
SELECT timestamp, level, service, region, pod, toUUID(trace_id), user_id, message,
    http.method, http.path, http.status, http.duration_ms, http.bytes
FROM file({path:String}, JSONEachRow, $$
    timestamp DateTime64(3, 'UTC'), level String, service String, region String, pod String,
    trace_id String, user_id String, message String,
    http Tuple(method String, path String, status UInt16, duration_ms Float32, bytes UInt32)$$)
"""

# For the functions that read a whole line, or a text that `logs` keeps in a type of its own.
LINES = """
CREATE OR REPLACE TABLE unfinished_lines (
    raw String CODEC(ZSTD), timestamp String CODEC(ZSTD), trace_id String CODEC(ZSTD)
) ENGINE = MergeTree ORDER BY ()
"""

INSERT_LINES = """
INSERT INTO unfinished_lines
SELECT line, simpleJSONExtractString(line, 'timestamp'), simpleJSONExtractString(line, 'trace_id')
FROM file({path:String}, LineAsString)
"""

SETTINGS = """
SET max_threads = 1, max_insert_threads = 1, input_format_parallel_parsing = 0,
    output_format_parallel_formatting = 0, date_time_input_format = 'best_effort',
    use_query_cache = 0, use_query_condition_cache = 0
"""


class ClickHouse:
    name = "ClickHouse"

    def __init__(self, logs: Path) -> None:
        self._logs = logs
        self._folder = logs.with_suffix(".clickhouse")
        self.load = load_once(logs.with_suffix(".clickhouse.json"), lambda: self._load(logs))
        self._session = self._connect()
        self.version = str(self.run("SELECT version() AS version")[1][0]["version"])

    def _connect(self) -> Session:
        session = Session(str(self._folder))
        for statement in (SETTINGS, "CREATE DATABASE IF NOT EXISTS bench", "USE bench"):
            session.query(statement)
        return session

    def _load(self, logs: Path) -> Load:
        say("Loading ClickHouse")
        shutil.rmtree(self._folder, ignore_errors=True)
        with self._connect() as session:
            session.query(TABLE)
            start = perf_counter()
            session.query(INSERT, params={"path": str(logs)})
            seconds = perf_counter() - start
            # Merging is background work in a server, so it is not charged to ingest.
            session.query("OPTIMIZE TABLE logs FINAL")
            stored = session.query(
                "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND table = 'logs'"
            )
            return Load(logs.stat().st_size, int(stored.bytes()), seconds)

    def load_lines(self) -> None:
        """Makes the table `lines`, unless an earlier run did."""
        if self.run("EXISTS lines")[1][0]["result"]:
            return
        say("Loading ClickHouse with whole lines")
        self._session.query(LINES)
        self._session.query(INSERT_LINES, params={"path": str(self._logs)})
        self._session.query("OPTIMIZE TABLE unfinished_lines FINAL")
        self._session.query("RENAME TABLE unfinished_lines TO lines")
        os.sync()

    def run(self, text: str) -> tuple[float, Rows]:
        start = perf_counter()
        reply = self._session.query(text, "JSONEachRow").bytes()
        seconds = perf_counter() - start
        return seconds, [json.loads(line) for line in reply.splitlines()]

    def close(self) -> None:
        self._session.close()
