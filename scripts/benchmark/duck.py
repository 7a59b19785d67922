"""DuckDB, in this process, with a typed schema and an index. It also supplies the exact answers."""

from pathlib import Path
from time import perf_counter

import duckdb

from benchmark.engine import Load, Rows
from benchmark.peer import Peer, Spelling
from benchmark.schema import NUMBERS, Dataset, Type, json_members


def _number(stored: str) -> Spelling:
    return Spelling(stored, f"try_cast({{}} AS {stored})")


# DuckDB chooses its own compression: forcing zstd on the text makes its scans slower.
TYPES = {
    Type.TIME: Spelling("TIMESTAMP"),
    Type.LABEL: Spelling("TEXT"),
    Type.TEXT: Spelling("TEXT"),
    Type.ADDRESS: Spelling("TEXT"),
    Type.HEX_128: Spelling("UUID", "{}::UUID"),
    Type.HEX_64: Spelling("UBIGINT", "('0x' || {})::UBIGINT"),
    Type.SMALL: _number("USMALLINT"),
    Type.WHOLE: _number("UINTEGER"),
    Type.HUNDREDTHS: _number("DECIMAL(9, 2)"),
    Type.THOUSANDTHS: _number("DECIMAL(9, 3)"),
}

MACROS = (
    "text_before(t, s) AS split_part(t, s, 1)",
    "text_after(t, s) AS CASE WHEN contains(t, s) THEN substring(t, strpos(t, s) + length(s)) END",
    "text_between(t, a, b) AS text_before(text_after(t, a), b)",
    "word(t, n) AS split_part(t, ' ', n)",
    "iso_time(t) AS t::TIMESTAMP",
    "apache_time(t) AS strptime(t, '%d/%b/%Y:%H:%M:%S')",
    "epoch_time(t) AS epoch_ms(t::BIGINT)",
)
NO_SEPARATOR = "\x01"


class DuckDB(Peer):
    name = "DuckDB"
    types = TYPES

    def __init__(self, dataset: Dataset, logs: Path, afresh: bool) -> None:
        super().__init__(dataset, logs, afresh)
        self._connection = _connect(self._folder / "sorted.db")

    def _load(self) -> Load:
        arrived, tidied = self._folder / "arrived.db", self._folder / "sorted.db"
        columns = self._dataset.columns
        values = ", ".join(f'{self._value(column)} AS "{column.name}"' for column in columns)
        with _connect(arrived) as connection:
            for macro in MACROS:
                connection.execute(f"CREATE TEMP MACRO {macro}")
            start = perf_counter()
            connection.execute(
                f"CREATE TABLE logs AS SELECT {values} FROM {self._input()}", [str(self._logs)]
            )
            connection.execute("CHECKPOINT")
            seconds = perf_counter() - start
        self._tidy(arrived, tidied)
        arrived.unlink()
        return Load(self._logs.stat().st_size, tidied.stat().st_size, seconds)

    def _tidy(self, arrived: Path, tidied: Path) -> None:
        """Sorts by time, makes enums of the labels now that all are known, and indexes the id."""
        with _connect(tidied) as connection:
            quoted = str(arrived).replace("'", "''")
            connection.execute(f"ATTACH '{quoted}' (READ_ONLY)")
            labels = [column.name for column in self._dataset.columns if column.type is Type.LABEL]
            for name in labels:
                values = f"SELECT DISTINCT {name} FROM arrived.logs WHERE {name} IS NOT NULL"
                connection.execute(f"CREATE TYPE {name}_name AS ENUM ({values})")
            enums = ", ".join(f"{name}::{name}_name AS {name}" for name in labels)
            rows = f"SELECT * REPLACE ({enums}) FROM arrived.logs ORDER BY timestamp"
            connection.execute(f"CREATE TABLE logs AS {rows}")
            connection.execute(f"CREATE INDEX ids ON logs ({self._dataset.roles.id})")

    def _input(self) -> str:
        def read_as(kind: Type) -> str:
            return TYPES[kind].stored if kind in (Type.TIME, Type.HEX_128, *NUMBERS) else "TEXT"

        lines = self._dataset.lines
        if lines is None:
            members = json_members(self._dataset.columns, read_as, "STRUCT({})")
            return f"read_ndjson(?, columns = {members})"
        return f"""
            read_csv(?, columns = {dict.fromkeys(lines.names, "TEXT")}, auto_detect = false,
                delim = '{lines.separator or NO_SEPARATOR}', quote = '', escape = '',
                null_padding = true)
        """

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

    def count(self, condition: str = "true") -> int:
        return int(self.rows(f"SELECT count(*) AS events FROM logs WHERE {condition}")[0]["events"])

    def close(self) -> None:
        self._connection.close()


def _connect(file: Path) -> duckdb.DuckDBPyConnection:
    # Older storage formats, which are the default, lack the best compression for strings.
    connection = duckdb.connect(
        file, config={"threads": 1, "storage_compatibility_version": "latest"}
    )
    return connection.execute("SET enable_progress_bar = false")
