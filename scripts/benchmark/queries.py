"""The twelve queries, in each engine's language."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchmark import answers
from benchmark.needles import Needles

NAMES = (
    *("id", "absent", "word", "substring", "any-case", "regex"),
    *("newest", "groups", "histogram", "top", "percentile", "distinct"),
)


@dataclass(frozen=True)
class Query:
    """A peer may ask in several ways. The first must be right; the fastest right one counts."""

    title: str
    kerf: str
    clickhouse: Sequence[str]
    duckdb: Sequence[str]
    agrees: answers.Agrees
    exact_sql: str | None = None

    @property
    def exact(self) -> str:
        """DuckDB's query for the rows that every answer is held against."""
        return self.exact_sql or self.duckdb[0]


CLICKHOUSE_EVENTS = 'SELECT toUnixTimestamp64Milli(timestamp) AS "@timestamp", * FROM logs'
DUCKDB_EVENTS = 'SELECT epoch_ms(timestamp) AS "@timestamp", * FROM logs'
COUNT = "SELECT count(*) AS _count FROM logs"


def twelve(needles: Needles) -> dict[str, Query]:
    word, piece = needles.rare_word, needles.substring
    regex = "after [0-9]{3,}ms"
    queries = [
        trace("events of one id, as free text", needles.present_ids[0]),
        trace("an id that is absent", needles.absent_ids[0]),
        _count(
            "count of a rare word",
            f'"{word}"',
            [f"hasToken(message, '{word}')", f"hasAllTokens(message, ['{word}'])"],
            [f"contains(message, '{word}')"],
        ),
        _count(
            "count of a substring across words",
            f'"{piece}"',
            [f"message LIKE '%{piece}%'", f"position(message, '{piece}') > 0"],
            [f"contains(message, '{piece}')"],
        ),
        _count(
            "the same in any case",
            f"/{piece.upper()}/i",
            [
                f"message ILIKE '%{piece}%'",
                f"positionCaseInsensitive(message, '{piece}') > 0",
                f"lower(message) LIKE '%{piece}%'",
            ],
            [
                f"message ILIKE '%{piece}%'",
                f"contains(lower(message), '{piece}')",
                f"regexp_matches(message, '{piece}', 'i')",
            ],
        ),
        _count(
            "count of a regex on a field",
            f"message=/{regex}/",
            [f"match(message, '{regex}')"],
            [f"regexp_matches(message, '{regex}')"],
        ),
        *(_newest(), _groups(), _histogram(), _top(), _percentile(), _distinct()),
    ]
    return dict(zip(NAMES, queries, strict=True))


def trace(title: str, trace_id: str, piece: slice = slice(None)) -> Query:
    """Kerf is given only `piece` of the id, and is not told which field holds it."""
    return Query(
        title,
        f'"{trace_id[piece]}"',
        [f"{CLICKHOUSE_EVENTS} WHERE trace_id = toUUID('{trace_id}')"],
        [f"{DUCKDB_EVENTS} WHERE trace_id = '{trace_id}'::UUID"],
        answers.same_events,
    )


def group_by(field: str) -> Query:
    sql = [f"SELECT {field}, count(*) AS _count FROM logs GROUP BY {field}"]
    return Query(f"groupBy({field})", f"groupBy({field})", sql, sql, answers.same_counts(field))


def _count(title: str, kerf: str, clickhouse: list[str], duckdb: list[str]) -> Query:
    return Query(
        title,
        f"{kerf} | count()",
        [f"{COUNT} WHERE {condition}" for condition in clickhouse],
        [f"{COUNT} WHERE {condition}" for condition in duckdb],
        answers.same_counts(),
    )


def _newest() -> Query:
    rest = "WHERE level = 'ERROR' AND service = 'payments' ORDER BY timestamp DESC LIMIT 100"
    return Query(
        "newest 100 under two field filters",
        "level=ERROR service=payments | tail(100)",
        [f"{CLICKHOUSE_EVENTS} {rest}"],
        [f"{DUCKDB_EVENTS} {rest}"],
        answers.same_newest,
    )


def _groups() -> Query:
    sql = ["SELECT service, count(*) AS _count FROM logs WHERE status >= 500 GROUP BY service"]
    return Query(
        "numeric filter, then a few groups",
        "http.status >= 500 | groupBy(service)",
        sql,
        sql,
        answers.same_counts("service"),
    )


def _histogram() -> Query:
    def by(hour: str, as_millis: str) -> str:
        groups = f"SELECT {hour} AS hour, level, count(*) AS _count FROM logs GROUP BY hour, level"
        return f"SELECT {as_millis} AS _bucket, level, _count FROM ({groups})"

    return Query(
        "hourly histogram by level",
        "timeChart(level, span=1h)",
        [
            by("toStartOfHour(timestamp)", "toUnixTimestamp(hour) * 1000"),
            by("toUInt32(intDiv(toUnixTimestamp64Milli(timestamp), 3600000))", "hour * 3600000"),
        ],
        [
            by("date_trunc('hour', timestamp)", "epoch_ms(hour)"),
            by("epoch_us(timestamp) // 3600000000", "hour * 3600000"),
        ],
        answers.same_counts("_bucket", "level"),
    )


def _top() -> Query:
    sql = ["SELECT user_id, count(*) AS _count FROM logs GROUP BY 1 ORDER BY 2 DESC LIMIT 10"]
    return Query(
        "top 10 of 300,000 values", "top(user_id, limit=10)", sql, sql, answers.same_top("user_id")
    )


def _percentile() -> Query:
    def by_service(value: str) -> str:
        return f"SELECT service, {value} AS _99 FROM logs WHERE duration_ms > 0 GROUP BY service"

    clickhouse = ["Exact(", "DD(0.01, ", "BFloat16(", "TDigest(", "Timing(", "("]
    duckdb = ["quantile_disc", "approx_quantile", "reservoir_quantile"]
    return Query(
        "99th percentile by service",
        "groupBy(service, function=percentile(http.duration_ms, percentiles=[99]))",
        [by_service(f"quantile{kind}0.99)(duration_ms)") for kind in clickhouse],
        [by_service(f"{function}(duration_ms, 0.99)") for function in duckdb],
        answers.near_percentiles,
        exact_sql=f"""
            SELECT service,
                _99[greatest(len(_99) * 99 // 100, 1)] AS below,
                _99[least(len(_99) * 99 // 100 + 2, len(_99))] AS above
            FROM ({by_service("list_sort(list(duration_ms))")})
        """,
    )


def _distinct() -> Query:
    clickhouse = ["uniqExact(", "uniq(", "uniqCombined(", "uniqHLL12("]
    duckdb = ["count(DISTINCT ", "approx_count_distinct("]
    return Query(
        "distinct count of ids",
        "count(trace_id, distinct=true)",
        [f"SELECT {call}trace_id) AS _count FROM logs" for call in clickhouse],
        [f"SELECT {call}trace_id) AS _count FROM logs" for call in duckdb],
        answers.near_count,
    )
