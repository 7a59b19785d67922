"""One piece of work for each function of the query language, in Kerf's words and ClickHouse's.

The logs hold no arrays, and no addresses outside their messages, so both engines first cut those
out of a text. A third of the events have HTTP fields; in ClickHouse the rest have a status of 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from benchmark import answers

MILLIS = "toUnixTimestamp64Milli(timestamp)"
HTTP = "logs WHERE status > 0"
WORDS = 'splitString(message, by=" ", as=words)'
SQL_WORDS = "splitByChar(' ', message)"
FAILED = "level=ERROR | groupBy(user_id, function=count(as=errors))"
SQL_FAILED = "SELECT user_id, count() AS errors FROM logs WHERE level = 'ERROR' GROUP BY user_id"
# ClickHouse keeps durations as 32-bit floats, so a few fall on the other side of a bound.
FLOAT_ERROR = 1e-4


@dataclass(frozen=True)
class Case:
    """ClickHouse's first spelling gives the right answer; its fastest right one counts."""

    name: str
    kerf: str
    clickhouse: Sequence[str]
    error: float = 0.0
    tie_breaking: str | None = None
    """Where rows may tie, an untimed query that picks as Kerf does. Every spelling then counts."""

    @property
    def agrees(self) -> answers.Agrees:
        return answers.same_columns(self.error)


def _rows(name: str, kerf: str, *sql: str, error: float = 0.0) -> Case:
    return Case(name, kerf, sql, error)


def _count(name: str, kerf: str, *conditions: str, of: str = "logs", error: float = 0.0) -> Case:
    sql = [f"SELECT count() AS _count FROM {of} WHERE {condition}" for condition in conditions]
    return Case(name, f"{kerf} | count()", sql, error)


def _sum(name: str, kerf: str, *values: str, of: str = "logs", error: float = 0.0) -> Case:
    """`kerf` sets `x`."""
    sql = [f"SELECT sum({value}) AS _sum FROM {of}" for value in values]
    return Case(name, f"{kerf} | sum(x)", sql, error)


def _size(name: str, kerf: str, *texts: str, of: str = "logs", error: float = 0.0) -> Case:
    """`kerf` sets `x` to a text with too many values to list, so their lengths are added up."""
    lengths = (f"length({text})" for text in texts)
    return _sum(name, f"{kerf} | x := length(x)", *lengths, of=of, error=error)


def _groups(name: str, kerf: str, *keys: str, of: str = "logs", error: float = 0.0) -> Case:
    """`kerf` sets `x`, which has few values."""
    sql = [f"SELECT {key} AS x, count() AS _count FROM {of} GROUP BY x" for key in keys]
    return Case(name, f"{kerf} | groupBy(x)", sql, error)


def _by_service(name: str, kerf: str, *columns: str, of: str = HTTP, error: float = 0.0) -> Case:
    """Ungrouped, Kerf would answer some of these from its summaries, and read no event."""
    sql = [f"SELECT service, {column} FROM {of} GROUP BY service" for column in columns]
    return Case(name, f"groupBy(service, function={kerf})", sql, error)


def _pick(name: str, arguments: str, pick: str, by: str, newest: str, of: str = "logs") -> Case:
    """Each service's `user_id` in one event. Of those that tie, Kerf takes the newest."""
    usual, exact = (f"{pick}(user_id, {key}) AS user_id" for key in (by, f"({by}, {newest})"))
    case = _by_service(name, f"{name}({arguments})", usual, exact, of=of)
    return replace(case, clickhouse=case.clickhouse[:1], tie_breaking=case.clickhouse[1])


def _aggregates() -> list[Case]:
    hour = "toUnixTimestamp(toStartOfHour(timestamp)) * 1000 AS _bucket"
    day = "toUnixTimestamp(toStartOfDay(timestamp)) * 1000 AS _bucket"
    names = ("timestamp", "level", "service", "region", "pod", "trace_id", "user_id", "message")
    http = ("method", "path", "status", "duration_ms", "bytes")
    uniques = ", ".join(f"uniq({name})" for name in names + http)
    quantiles = ("Exact(", "DD(0.01, ", "BFloat16(", "TDigest(", "(")
    slowest = "ORDER BY duration_ms DESC LIMIT 200"
    return [
        _by_service("avg", "avg(http.duration_ms)", "avg(duration_ms) AS _avg", error=FLOAT_ERROR),
        _rows(
            "bucket",
            "bucket(1d, field=region, function=sum(http.bytes)) | _sum > 0",
            f"SELECT {day}, region, sum(bytes) AS _sum FROM logs GROUP BY ALL HAVING _sum > 0",
        ),
        _rows(
            "collect",
            "groupBy(service, function=collect(pod))",
            "SELECT service, arrayStringConcat(arraySort(groupUniqArray(pod)), '\\n') AS pod "
            "FROM logs GROUP BY service",
        ),
        _rows(
            "count",
            "count(user_id, distinct=true)",
            *(f"SELECT {f}(user_id) AS _count FROM logs" for f in ("uniqExact", "uniq")),
            error=answers.DISTINCT_ERROR,
        ),
        _rows(
            "fieldstats",
            'fieldstats() | field="http.path"',
            # Kerf counts the distinct lines too. `ignore` has the work done, and gives 0.
            f"SELECT countIf(status > 0) + ignore({uniques}, (SELECT uniq(raw) FROM lines)) "
            "AS _count FROM logs",
        ),
        _rows(
            "groupBy",
            "groupBy(user_id, limit=max) | max(_count)",
            "SELECT max(n) AS _max FROM (SELECT count() AS n FROM logs GROUP BY user_id)",
        ),
        _rows(
            "head",
            "head(200) | sum(@timestamp)",
            f"SELECT sum(t) AS _sum FROM (SELECT {MILLIS} AS t FROM logs ORDER BY timestamp "
            "LIMIT 200)",
        ),
        _by_service("max", "max(http.bytes)", "max(bytes) AS _max"),
        _by_service("min", "min(http.bytes)", "min(bytes) AS _min"),
        _by_service(
            "percentile",
            "percentile(http.duration_ms, percentiles=[50])",
            *(f"quantile{kind}0.5)(duration_ms) AS _50" for kind in quantiles),
            # A rank apart, on top of the estimate's own error.
            error=answers.PERCENTILE_ERROR * 1.1,
        ),
        _by_service("range", "range(http.bytes)", "max(bytes) - min(bytes) AS _range"),
        _rows(
            "sankey",
            "sankey(source=pod, target=level) | max(weight)",
            "SELECT max(n) AS _max FROM (SELECT count() AS n FROM logs GROUP BY pod, level)",
        ),
        _pick(
            "selectFromMax",
            "http.duration_ms, include=[user_id]",
            "argMax",
            "duration_ms",
            "_part_offset",
            HTTP,
        ),
        _pick(
            "selectFromMin", "@timestamp, include=[user_id]", "argMin", "timestamp", "-_part_offset"
        ),
        _pick("selectLast", "[user_id]", "argMax", "timestamp", "_part_offset"),
        _rows(
            "sort",
            "sort(http.duration_ms, limit=200)",
            f'SELECT duration_ms AS "http.duration_ms", ignore(*) AS _ FROM logs {slowest}',
            error=FLOAT_ERROR,
        ),
        _rows(
            "stats",
            "stats([count(), sum(http.bytes), avg(http.duration_ms)])",
            "SELECT count() AS _count, sum(bytes) AS _sum, "
            "sum(duration_ms) / countIf(status > 0) AS _avg FROM logs",
            error=FLOAT_ERROR,
        ),
        _by_service(
            "stdDev",
            "stdDev(http.duration_ms)",
            "stddevPop(toFloat64(duration_ms)) AS _stddev",
            error=FLOAT_ERROR,
        ),
        _by_service("sum", "sum(http.bytes)", "sum(bytes) AS _sum", of="logs"),
        _rows(
            "table",
            "table([user_id, message, http.duration_ms], sortby=http.duration_ms, limit=200)",
            'SELECT duration_ms AS "http.duration_ms", ignore(user_id, message) AS _ '
            f"FROM (SELECT user_id, message, duration_ms FROM logs {slowest})",
            error=FLOAT_ERROR,
        ),
        _rows(
            "tail",
            "tail(200) | sum(@timestamp)",
            f"SELECT sum(t) AS _sum FROM (SELECT {MILLIS} AS t FROM logs ORDER BY timestamp DESC "
            "LIMIT 200)",
        ),
        _rows(
            "timeChart",
            "timeChart(region, span=1h) | _count > 0",
            f"SELECT {hour}, region, count() AS _count FROM logs GROUP BY ALL",
        ),
        _rows(
            "top",
            "top(message, limit=10) | sum(_count)",
            "SELECT sum(n) AS _sum FROM "
            "(SELECT count() AS n FROM logs GROUP BY message ORDER BY n DESC LIMIT 10)",
        ),
    ]


def _filters() -> list[Case]:
    users = [f"u{100_000 + 2_999 * n}" for n in range(100)]
    address = r"[0-9]+\.[0-9]+\.[0-9]+\.[0-9]+"
    sql_address = f"extract(message, $${address}$$)"
    return [
        _count(
            "array:contains",
            f'{WORDS} | array:contains("words[]", value=request)',
            f"has({SQL_WORDS}, 'request')",
        ),
        _count(
            "array:regex",
            f'{WORDS} | array:regex("words[]", regex="^[0-9]+ms")',
            f"arrayExists(word -> match(word, '^[0-9]+ms'), {SQL_WORDS})",
        ),
        _count(
            "cidr",
            f'regex("(?<ip>{address})", field=message) | cidr(ip, subnet="10.42.0.0/22")',
            f"toIPv4OrDefault({sql_address}) BETWEEN toIPv4('10.42.0.0') AND toIPv4('10.42.3.255')",
        ),
        _count(
            "dropEvent",
            'message match { "cache lookup*" => dropEvent(); * => * }',
            "NOT startsWith(message, 'cache lookup')",
        ),
        _count("in", f"in(user_id, values=[{','.join(users)}])", f"user_id IN {users}"),
        _size(
            "regex",
            r'regex("\"user_id\":\"(?<x>[^\"]+)\"")',
            """extract(raw, '"user_id":"([^"]+)"')""",
            of="lines",
        ),
        _count(
            "test",
            "test(http.bytes > http.duration_ms * 20)",
            "bytes > duration_ms * 20",
            error=FLOAT_ERROR,
        ),
        _count(
            "text:contains",
            'text:contains(message, substring="the caller")',
            "position(message, 'the caller') > 0",
        ),
        _count(
            "wildcard",
            'wildcard("*HANDLING*request*", field=message, ignoreCase=true)',
            "message ILIKE '%handling%request%'",
            "lower(message) LIKE '%handling%request%'",
        ),
    ]


def _fields() -> list[Case]:
    return [
        _sum("array:length", f'{WORDS} | x := array:length("words[]")', f"length({SQL_WORDS})"),
        _size("coalesce", "x := coalesce([http.path, user_id])", "if(path != '', path, user_id)"),
        _size(
            "concatArray",
            f'{WORDS} | concatArray(words, separator="_", as=x)',
            f"arrayStringConcat({SQL_WORDS}, '_')",
        ),
        _size(
            "default",
            "default(value=none, field=http.path) | x := http.path",
            "if(path != '', path, 'none')",
        ),
        _sum("drop", "drop([message, user_id]) | x := http.bytes", "bytes"),
        _sum(
            "eval",
            "eval(x = http.bytes * 8 / http.duration_ms)",
            "bytes * 8 / duration_ms",
            of=HTTP,
            error=FLOAT_ERROR,
        ),
        _groups(
            "if",
            'x := if(http.duration_ms > 100, then="slow", else="fast")',
            "if(duration_ms > 100, 'slow', 'fast')",
        ),
        _sum("rename", "rename(http.bytes, as=x)", "bytes"),
        _sum("select", "select([user_id, http.bytes]) | x := http.bytes", "bytes"),
        _sum(
            "setField",
            "setField(target=service, value=http.bytes) | x := payments",
            "if(service = 'payments', bytes, 0)",
        ),
        _rows(
            "split",
            f"{WORDS} | split(words) | words=request | count()",
            f"SELECT count() AS _count FROM logs ARRAY JOIN {SQL_WORDS} AS word "
            "WHERE word = 'request'",
        ),
    ]


def _texts_and_numbers() -> list[Case]:
    def holding(name: str, kerf: str, sql: str, word: str) -> Case:
        return _count(name, f'{kerf} | x="*{word}*"', f"position({sql}, '{word}') > 0")

    def of_duration(name: str, sql: str) -> Case:
        return _sum(name, f"{name}(http.duration_ms, as=x)", sql, error=FLOAT_ERROR)

    return [
        _count(
            "base64Decode",
            'base64Decode(trace_id, as=x) | x="*k*"',
            "position(base64Decode(trace_id), 'k') > 0",
            of="lines",
        ),
        _size("concat", "concat([user_id, pod], as=x)", "concat(user_id, pod)"),
        _size(
            "format",
            'http.bytes=* | format("%s got %d bytes", field=[user_id, http.bytes], as=x)',
            "format('{} got {} bytes', user_id, bytes)",
            "concat(user_id, ' got ', toString(bytes), ' bytes')",
            of=HTTP,
        ),
        _sum("length", "length(message, as=x)", "lengthUTF8(message)"),
        holding("lower", "lower(message, as=x)", "lower(message)", "request"),
        holding("lowercase", "lowercase(message) | x := message", "lower(message)", "request"),
        of_duration("math:abs", "abs(duration_ms)"),
        of_duration("math:ceil", "ceil(duration_ms)"),
        of_duration("math:floor", "floor(duration_ms)"),
        _sum(
            "parseInt",
            "parseInt(http.bytes, radix=16, as=x)",
            "reinterpretAsUInt32(reverse(unhex(toString(bytes))))",
        ),
        _size(
            "replace",
            'replace("[0-9]+", with="N", field=message, as=x)',
            "replaceRegexpAll(message, '[0-9]+', 'N')",
        ),
        of_duration("round", "floor(duration_ms + 0.5)"),
        _groups(
            "splitString",
            'splitString(http.path, by="/", index=3, as=x)',
            "splitByChar('/', path)[4]",
            of=HTTP,
        ),
        _sum("unit:convert", "unit:convert(http.bytes, to=k, as=x)", "bytes / 1000", error=1e-9),
        holding("upper", "upper(message, as=x)", "upper(message)", "REQUEST"),
        _size("urlDecode", "urlDecode(http.path, as=x)", "decodeURLFormComponent(path)"),
    ]


def _parsers() -> list[Case]:
    return [
        _sum(
            "kvParse",
            "kvParse(message) | x := rows",
            "toUInt32OrZero(extractKeyValuePairs(message, '=', ' ')['rows'])",
        ),
        _size(
            "parseCsv",
            "parseCsv(message, columns=[x, rest])",
            "splitByChar(',', message, 2)[1]",
        ),
        _sum(
            "parseJson",
            'parseJson(prefix="j.") | x := j.http.bytes',
            "JSONExtractUInt(raw, 'http', 'bytes')",
            of="lines",
        ),
        _size("parseUrl", "parseUrl(http.path, as=url) | x := url.path", "path(path)"),
    ]


def _times() -> list[Case]:
    def latest(name: str, kerf: str, *times: str) -> Case:
        sql = (f"SELECT toUnixTimestamp64Milli(max({time})) AS _max FROM lines" for time in times)
        return _rows(name, f"{kerf} | max(x)", *sql)

    iso = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d+Z"
    return [
        latest(
            "findTimestamp",
            "findTimestamp(as=x)",
            f"parseDateTime64BestEffort(extract(raw, $${iso}$$), 3)",
        ),
        _rows(
            "formatDuration",
            "formatDuration(http.duration_ms, as=x) | count(x)",
            # The two spell a length of time differently, so only the texts are counted.
            "SELECT countIf(notEmpty(formatReadableTimeDelta(duration_ms / 1000, 'days', "
            f"'microseconds'))) AS _count FROM {HTTP}",
        ),
        _size("formatTime", 'formatTime("%F %T", as=x)', "formatDateTime(timestamp, '%F %T')"),
        _rows(
            "now",
            "age := now() - @timestamp | range(age)",
            # ClickHouse would answer a filter on the age from its index, and read no event.
            "SELECT max(age) - min(age) AS _range "
            f"FROM (SELECT toUnixTimestamp64Milli(now64()) - {MILLIS} AS age FROM logs)",
        ),
        latest(
            "parseTimestamp",
            "parseTimestamp(field=timestamp, as=x)",
            "parseDateTime64BestEffort(timestamp, 3)",
            "toDateTime64(left(timestamp, 23), 3, 'UTC')",
        ),
        _groups("time:dayOfWeek", "time:dayOfWeek(as=x)", "toDayOfWeek(timestamp)"),
        _groups("time:dayOfWeekName", "time:dayOfWeekName(as=x)", "dateName('weekday', timestamp)"),
        _groups("time:hour", "time:hour(as=x)", "toHour(timestamp)"),
    ]


def _tables() -> list[Case]:
    failed = f"defineTable({{{FAILED}}}, name=failed, include=[user_id, errors])"
    joined = f"logs JOIN ({SQL_FAILED}) AS failed USING user_id"
    texts = [f"n={n}" for n in range(10_000)]
    quoted = ",".join(f'"{text}"' for text in texts)
    return [
        _size("createEvents", f"createEvents([{quoted}]) | x := @rawstring", "x", of=_list(texts)),
        _count(
            "defineTable",
            f"{failed} | match(failed, field=user_id)",
            "user_id IN (SELECT user_id FROM logs WHERE level = 'ERROR')",
        ),
        _sum(
            "join",
            f"join({{{FAILED}}}, field=user_id, include=errors) | x := errors",
            "errors",
            of=joined,
        ),
        _sum(
            "match", f"{failed} | match(failed, field=user_id) | x := errors", "errors", of=joined
        ),
        _sum(
            "readFile", f"{failed} | readFile(failed) | x := errors", "errors", of=f"({SQL_FAILED})"
        ),
    ]


def _list(texts: list[str]) -> str:
    return f"(SELECT arrayJoin({texts}) AS x)"


def cases() -> list[Case]:
    parts = (_aggregates, _filters, _fields, _texts_and_numbers, _parsers, _times, _tables)
    return [case for part in parts for case in part()]


def long_lists() -> list[tuple[str, str]]:
    """Filters with many terms, each after one with a single term of the same kind."""

    def wildcards(count: int, prefix: str) -> str:
        terms = (f'{prefix}"*in {n}ms*"' for n in range(100, 100 + count))
        return f"{' or '.join(terms)} | count()"

    def values(count: int) -> str:
        users = ",".join(f"u{100_000 + 29 * n}" for n in range(count))
        return f"in(user_id, values=[{users}]) | count()"

    return [
        ("1 wildcard on a field", wildcards(1, "message=")),
        ("1,000 of them, ORed", wildcards(1000, "message=")),
        ("1 regex that must read all of that field", "message=/[0-9]{9}/ | count()"),
        ("1 wildcard as free text", wildcards(1, "")),
        ("1,000 of them, ORed", wildcards(1000, "")),
        ("1 regex that must read every event", "/[0-9]{9}/ | count()"),
        ("in() of 1 value", values(1)),
        ("in() of 10,000", values(10_000)),
    ]
