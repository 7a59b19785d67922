"""When an answer agrees with the exact one."""

from collections.abc import Callable, Sequence
from math import isclose
from typing import Any

from benchmark.engine import BenchError, Row, Rows
from benchmark.schema import Column

# The errors that Kerf states for its estimates. A peer's estimate is held to the same.
PERCENTILE_ERROR = 0.01
DISTINCT_ERROR = 0.01

Agrees = Callable[[Rows, Rows], bool]
"""Takes the exact rows, then an engine's."""


def require(agrees: Agrees, exact: Rows, rows: Rows, engine: str, query: str) -> None:
    if not agrees(exact, rows):
        raise BenchError(
            f"{engine} disagrees with the exact answer\n  query: {query}\n"
            f"  exact, {len(exact)} rows: {str(exact)[:1500]}\n"
            f"  given, {len(rows)} rows: {str(rows)[:1500]}"
        )


def _same(digest: Callable[[Rows], object]) -> Agrees:
    return lambda exact, rows: digest(exact) == digest(rows)


def _value(row: Row, column: Column) -> str:
    """Kerf and SQL name a column differently, and spell a missing value in several ways."""
    value = row.get(column.name, row.get(column.field or column.name))
    return "" if value in (None, "-") else str(value)


def _events(rows: Rows, columns: Sequence[Column]) -> list[tuple[Any, ...]]:
    return sorted((row["@timestamp"], *(_value(row, column) for column in columns)) for row in rows)


def _ranking(ranked: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    """Rows that tie for the last place are all right, so only their rank is compared."""
    last = min((row[0] for row in ranked), default=None)
    return sorted(row[:1] if row[0] == last else row for row in ranked)


def same_events(columns: Sequence[Column]) -> Agrees:
    return _same(lambda rows: _events(rows, columns))


def same_newest(columns: Sequence[Column]) -> Agrees:
    return _same(lambda rows: _ranking(_events(rows, columns)))


def same_counts(*keys: Column) -> Agrees:
    """Counts by `keys`. A chart lists its empty buckets and SQL does not, so zeros are left out."""
    return _same(
        lambda rows: sorted(
            (row.get("_bucket"), *(_value(row, key) for key in keys), row["_count"])
            for row in rows
            if row["_count"]
        )
    )


def same_top(key: Column) -> Agrees:
    return _same(lambda rows: _ranking([(row["_count"], _value(row, key)) for row in rows]))


def near_percentiles(key: Column) -> Agrees:
    """Definitions of a percentile differ by a rank, so `exact` gives the values on either side."""

    def agrees(exact: Rows, rows: Rows) -> bool:
        given = {_value(row, key): float(row["_99"]) for row in rows if "_99" in row}
        return len(given) == len(exact) and all(
            float(row["below"]) * (1 - PERCENTILE_ERROR)
            <= given.get(_value(row, key), -1)
            <= float(row["above"]) * (1 + PERCENTILE_ERROR)
            for row in exact
        )

    return agrees


def near_count(exact: Rows, rows: Rows) -> bool:
    count: int = exact[0]["_count"]
    return len(rows) == 1 and abs(rows[0]["_count"] - count) <= DISTINCT_ERROR * count


def same_columns(error: float) -> Agrees:
    """The same rows in any order, in the exact answer's columns other than `_`.

    Numbers may differ by the share `error`, and Kerf gives a stored one as text.
    """

    def cell(value: Any) -> tuple[str, float]:
        try:
            return "", float(value)
        except (TypeError, ValueError):
            return str(value), 0

    def agrees(exact: Rows, rows: Rows) -> bool:
        columns = [column for row in exact[:1] for column in row if column != "_"]

        def cells(table: Rows) -> list[tuple[str, float]]:
            ordered = sorted([cell(row.get(column)) for column in columns] for row in table)
            return [each for row in ordered for each in row]

        return len(exact) == len(rows) > 0 and all(
            text == other_text and isclose(number, other, rel_tol=error)
            for (text, number), (other_text, other) in zip(cells(exact), cells(rows), strict=True)
        )

    return agrees
