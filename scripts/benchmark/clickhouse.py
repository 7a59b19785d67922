"""ClickHouse, in this process, with the schema and indexes that suit these queries."""

import json
import os
from pathlib import Path
from time import perf_counter

from chdb.session import Session

from benchmark.engine import Load, Rows, say
from benchmark.peer import Peer, Spelling
from benchmark.schema import NUMBERS, Dataset, Type, json_members

TYPES = {
    Type.TIME: Spelling("DateTime64(3, 'UTC')"),
    Type.LABEL: Spelling("LowCardinality(String)"),
    Type.TEXT: Spelling("String"),
    Type.ADDRESS: Spelling("IPv4", "toIPv4({})"),
    Type.HEX_128: Spelling("UUID", "toUUID({})"),
    Type.HEX_64: Spelling("UInt64", "reinterpretAsUInt64(unhex({}))"),
    Type.SMALL: Spelling("UInt16", "toUInt16OrZero({})"),
    Type.WHOLE: Spelling("UInt32", "toUInt32OrZero({})"),
    Type.HUNDREDTHS: Spelling("Float32", "toFloat32OrZero({})"),
    Type.THOUSANDTHS: Spelling("Float32", "toFloat32OrZero({})"),
}

FUNCTIONS = (
    "place AS (t, s) -> if(position(t, s) > 0, position(t, s), length(t) + 1)",
    "text_before AS (t, s) -> substring(t, 1, place(t, s) - 1)",
    "text_after AS (t, s) -> substring(t, place(t, s) + length(s))",
    "text_between AS (t, a, b) -> text_before(text_after(t, a), b)",
    "word AS (t, n) -> splitByChar(' ', t, 4)[n]",
    "iso_time AS (t) -> toDateTime64(t, 3, 'UTC')",
    "apache_time AS (t) -> parseDateTime(t, '%d/%b/%Y:%H:%i:%s', 'UTC')",
    "epoch_time AS (t) -> fromUnixTimestamp64Milli(toInt64(t), 'UTC')",
)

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


class ClickHouse(Peer):
    name = "ClickHouse"
    types = TYPES

    def __init__(self, dataset: Dataset, logs: Path, afresh: bool) -> None:
        super().__init__(dataset, logs, afresh)
        self._session = self._connect()

    def _connect(self) -> Session:
        session = Session(str(self._folder))
        for statement in (SETTINGS, "CREATE DATABASE IF NOT EXISTS bench", "USE bench"):
            session.query(statement)
        return session

    def _load(self) -> Load:
        with self._connect() as session:
            for function in FUNCTIONS:
                session.query(f"CREATE OR REPLACE FUNCTION {function}")
            session.query(self._table())
            values = ", ".join(map(self._value, self._dataset.columns))
            insert = f"INSERT INTO logs SELECT {values} FROM {self._input()}"
            start = perf_counter()
            session.query(insert, params={"path": str(self._logs)})
            seconds = perf_counter() - start
            session.query("OPTIMIZE TABLE logs FINAL")
            stored = session.query(
                "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND table = 'logs'"
            )
            return Load(self._logs.stat().st_size, int(stored.bytes()), seconds)

    def _table(self) -> str:
        columns = (
            f"{column.name} {TYPES[column.type].stored} "
            f"CODEC({'Delta, ' if column.type is Type.TIME else ''}ZSTD)"
            for column in self._dataset.columns
        )
        roles = self._dataset.roles
        return f"""
            CREATE TABLE logs (
                {", ".join(columns)},
                INDEX ids {roles.id} TYPE bloom_filter(0.001) GRANULARITY 1,
                INDEX words {roles.text} TYPE text(tokenizer = 'splitByNonAlpha')
            ) ENGINE = MergeTree ORDER BY timestamp
        """

    def _input(self) -> str:
        def file(form: str, structure: list[str]) -> str:
            return f"file({{path:String}}, {form}, $${', '.join(structure)}$$)"

        def read_as(kind: Type) -> str:
            return TYPES[kind].stored if kind in (Type.TIME, *NUMBERS) else "String"

        lines = self._dataset.lines
        if lines is None:
            members = json_members(self._dataset.columns, read_as, "Tuple({})")
            return file("JSONEachRow", [f"{name} {kind}" for name, kind in members.items()])
        whole = file("LineAsString", ["line String"])
        if not lines.separator:
            return whole
        split = f"splitByChar('{lines.separator}', line)"
        pieces = (f"{split}[{n}] AS {name}" for n, name in enumerate(lines.names, 1))
        return f"(SELECT {', '.join(pieces)} FROM {whole})"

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
