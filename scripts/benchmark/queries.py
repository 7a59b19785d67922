"""The twelve kinds of query, in each engine's language, for any dataset."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from benchmark import answers
from benchmark.clickhouse import ClickHouse
from benchmark.duck import DuckDB
from benchmark.needles import Needles
from benchmark.peer import Peer
from benchmark.schema import Column, Dataset, Type

NAMES = (
    *("id", "absent", "word", "substring", "any-case", "regex"),
    *("newest", "groups", "histogram", "top", "percentile", "distinct"),
)
COUNT = "SELECT count(*) AS _count FROM logs"
CLICKHOUSE_SPANS = {300: "toStartOfFiveMinutes", 3600: "toStartOfHour", 86400: "toStartOfDay"}
DUCKDB_SPANS = {1: "second", 3600: "hour", 86400: "day"}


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


def twelve(dataset: Dataset, needles: Needles) -> dict[str, Query]:
    roles = dataset.roles
    queries = [
        lookup(dataset, "events of one id, as free text", needles.present_id),
        lookup(dataset, "an id that is absent", needles.absent_id),
        *_text_counts(dataset[roles.text], needles),
        newest(dataset, dict(zip(roles.filters, needles.filters, strict=True))),
        _groups(dataset[roles.number], needles.bound, dataset[roles.group]),
        _histogram(dataset[roles.series], needles.span_seconds),
        _top(dataset[roles.top]),
        _percentile(dataset[roles.measure], dataset[roles.group]),
        _distinct(dataset[roles.id]),
    ]
    return dict(zip(NAMES, queries, strict=True))


def lookup(dataset: Dataset, title: str, value: str, piece: slice = slice(None)) -> Query:
    """Kerf is given only `piece` of the id, and is not told which field holds it."""
    column = dataset[dataset.roles.id]
    return _events(
        title,
        f'"{value[piece]}"',
        lambda peer: f"{column.name} = {peer.literal(column, value)}",
        answers.same_events(_compared(dataset)),
    )


def group_by(column: Column) -> Query:
    kerf = f"groupBy({column.field})"
    sql = [f"SELECT {column.name}, count(*) AS _count FROM logs GROUP BY 1"]
    return Query(kerf, kerf, sql, sql, answers.same_counts(column))


def _after_steps(query: str, *columns: Column) -> str:
    """Kerf's query, after whatever sets the fields that it reads."""
    return " | ".join([*(column.step for column in columns if column.step), query])


def _compared(dataset: Dataset) -> list[Column]:
    """The columns that every engine gives for an event in the same spelling."""
    kinds = (Type.LABEL, Type.TEXT, Type.ADDRESS)
    return [it for it in dataset.columns if it.type in kinds and it.field and not it.step]


def _events(
    title: str, kerf: str, where: Callable[[type[Peer]], str], agrees: answers.Agrees
) -> Query:
    def sql(peer: type[Peer], as_millis: str) -> list[str]:
        return [f'SELECT {as_millis} AS "@timestamp", * FROM logs WHERE {where(peer)}']

    return Query(
        title,
        kerf,
        sql(ClickHouse, "toUnixTimestamp64Milli(timestamp)"),
        sql(DuckDB, "epoch_us(timestamp) // 1000"),
        agrees,
    )


def _text_counts(column: Column, needles: Needles) -> list[Query]:
    def count(title: str, kerf: str, clickhouse: list[str], duckdb: list[str]) -> Query:
        return Query(
            title,
            f"{kerf} | count()",
            [f"{COUNT} WHERE {condition}" for condition in clickhouse],
            [f"{COUNT} WHERE {condition}" for condition in duckdb],
            answers.same_counts(),
        )

    def slashed(regex: str) -> str:
        return "/" + regex.replace("/", r"\/") + "/"

    text, word, piece, regex = column.name, needles.rare_word, needles.substring, needles.regex
    lower = piece.lower()
    return [
        count(
            "count of a rare word",
            f'"{word}"',
            [f"hasToken({text}, '{word}')", f"hasAllTokens({text}, ['{word}'])"],
            [f"contains({text}, '{word}')"],
        ),
        count(
            "count of a substring across words",
            f'"{piece}"',
            [f"{text} LIKE '%{piece}%'", f"position({text}, '{piece}') > 0"],
            [f"contains({text}, '{piece}')"],
        ),
        count(
            "the same in any case",
            f"{slashed(piece.upper())}i",
            [
                f"{text} ILIKE '%{lower}%'",
                f"positionCaseInsensitive({text}, '{lower}') > 0",
                f"lower({text}) LIKE '%{lower}%'",
            ],
            [
                f"{text} ILIKE '%{lower}%'",
                f"contains(lower({text}), '{lower}')",
                f"regexp_matches({text}, '{lower}', 'i')",
            ],
        ),
        count(
            "count of a regex on a field",
            f"{column.field}={slashed(regex)}" if column.field else slashed(regex),
            [f"match({text}, '{regex}')"],
            [f"regexp_matches({text}, '{regex}')"],
        ),
    ]


def newest(dataset: Dataset, values: Mapping[str, str]) -> Query:
    """Of the events in which these columns have these values."""
    wanted = {dataset[name]: value for name, value in values.items()}
    filters = " ".join(f'{column.field}="{value}"' for column, value in wanted.items())

    def where(peer: type[Peer]) -> str:
        equal = (f"{it.name} = {peer.literal(it, value)}" for it, value in wanted.items())
        return f"{' AND '.join(equal) or 'true'} ORDER BY timestamp DESC LIMIT 100"

    return _events(
        "newest 100 under two field filters",
        _after_steps(f"{filters or '*'} | tail(100)", *wanted),
        where,
        answers.same_newest(_compared(dataset)),
    )


def _groups(number: Column, bound: str, key: Column) -> Query:
    sql = [
        f"SELECT {key.name}, count(*) AS _count FROM logs WHERE {number.name} >= {bound} GROUP BY 1"
    ]
    return Query(
        "numeric filter, then a few groups",
        _after_steps(f"{number.field} >= {bound} | groupBy({key.field})", number, key),
        sql,
        sql,
        answers.same_counts(key),
    )


def _histogram(series: Column, seconds: int) -> Query:
    def by(start: str, as_millis: str) -> str:
        groups = f"SELECT {start} AS b, {series.name}, count(*) AS _count FROM logs GROUP BY 1, 2"
        return f"SELECT {as_millis} AS _bucket, {series.name}, _count FROM ({groups})"

    millis = seconds * 1000
    clickhouse = [
        by(f"toUInt32(intDiv(toUnixTimestamp64Milli(timestamp), {millis}))", f"b * {millis}")
    ]
    duckdb = [by(f"epoch_us(timestamp) // {millis * 1000}", f"b * {millis}")]
    if function := CLICKHOUSE_SPANS.get(seconds):
        clickhouse.append(by(f"{function}(timestamp)", "toUnixTimestamp(b) * 1000"))
    if unit := DUCKDB_SPANS.get(seconds):
        duckdb.append(by(f"date_trunc('{unit}', timestamp)", "epoch_ms(b)"))
    return Query(
        "histogram by a field",
        _after_steps(f"timeChart({series.field}, span={seconds}s)", series),
        clickhouse,
        duckdb,
        answers.same_counts(series),
    )


def _top(key: Column) -> Query:
    counts = f"SELECT {key.name}, count(*) AS _count FROM logs WHERE {key.is_present} GROUP BY 1"
    sql = [f"{counts} ORDER BY 2 DESC LIMIT 10"]
    kerf = _after_steps(f"top({key.field}, limit=10)", key)
    return Query("top 10 of many values", kerf, sql, sql, answers.same_top(key))


def _percentile(measure: Column, key: Column) -> Query:
    def grouped(value: str) -> str:
        return f"SELECT {key.name}, {value} AS _99 FROM logs WHERE {measure.is_present} GROUP BY 1"

    clickhouse = ["Exact(", "DD(0.01, ", "BFloat16(", "TDigest(", "Timing(", "("]
    duckdb = ["quantile_disc", "approx_quantile", "reservoir_quantile"]
    function = f"percentile({measure.field}, percentiles=[99])"
    return Query(
        "99th percentile by group",
        _after_steps(f"groupBy({key.field}, function={function})", measure, key),
        [grouped(f"quantile{kind}0.99)({measure.name})") for kind in clickhouse],
        [grouped(f"{function}({measure.name}, 0.99)") for function in duckdb],
        answers.near_percentiles(key),
        exact_sql=f"""
            SELECT {key.name},
                _99[greatest(len(_99) * 99 // 100, 1)] AS below,
                _99[least(len(_99) * 99 // 100 + 2, len(_99))] AS above
            FROM ({grouped(f"list_sort(list({measure.name}))")})
        """,
    )


def _distinct(column: Column) -> Query:
    def counted(calls: list[str]) -> list[str]:
        rest = f"{column.name}) AS _count FROM logs WHERE {column.is_present}"
        return [f"SELECT {call}{rest}" for call in calls]

    return Query(
        "distinct count of ids",
        _after_steps(f"count({column.field}, distinct=true)", column),
        counted(["uniqExact(", "uniq(", "uniqCombined(", "uniqHLL12("]),
        counted(["count(DISTINCT ", "approx_count_distinct("]),
        answers.near_count,
    )
