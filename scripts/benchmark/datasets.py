"""Each kind of log, with the typed schema that a peer's user would give it.

Kerf gets no schema and no parser. Where its ingest finds no field, its query pays for a regex.
"""

from dataclasses import replace

from benchmark.schema import Column, Dataset, Lines, Roles, Type


def _member(path: str, kind: Type) -> Column:
    """Only some events have an inner object."""
    return Column(path.rpartition(".")[2], kind, path, field=path, optional="." in path)


def _time(source: str) -> Column:
    return Column("timestamp", Type.TIME, source)


def _field(name: str, kind: Type, source: str, optional: bool = False) -> Column:
    return Column(name, kind, source, field=name, optional=optional)


def _pair(key: str, kind: Type, end: str = " ", optional: bool = True) -> Column:
    return _field(key, kind, f"text_between(line, '{key}=', '{end}')", optional)


def _extracted(name: str, kind: Type, source: str, regex: str, optional: bool = False) -> Column:
    """The value is the one group of `regex`."""
    step = "/" + regex.replace("(", f"(?<{name}>") + "/"
    return Column(name, kind, source, field=name, step=step, optional=optional)


JSON = Dataset(
    "json",
    (
        _time("timestamp"),
        *(_member(name, Type.LABEL) for name in ("level", "service", "region", "pod")),
        _member("trace_id", Type.HEX_128),
        _member("user_id", Type.TEXT),
        _member("message", Type.TEXT),
        _member("http.method", Type.LABEL),
        _member("http.path", Type.TEXT),
        _member("http.status", Type.SMALL),
        _member("http.duration_ms", Type.HUNDREDTHS),
        _member("http.bytes", Type.WHOLE),
    ),
    Roles(
        id="trace_id",
        text="message",
        filters=("level", "service"),
        number="status",
        measure="duration_ms",
        group="service",
        series="level",
        top="user_id",
    ),
)

ACCESS = Dataset(
    "access",
    (
        _time("apache_time(text_between(piece1, '[', ' '))"),
        _field("client", Type.ADDRESS, "word(piece1, 1)"),
        _field("user", Type.TEXT, "word(piece1, 3)"),
        _field("method", Type.LABEL, "word(piece2, 1)"),
        _field("url", Type.TEXT, "word(piece2, 2)"),
        _field("protocol", Type.LABEL, "word(piece2, 3)"),
        _field("status", Type.SMALL, "word(piece3, 2)"),
        _field("bytes", Type.WHOLE, "word(piece3, 3)"),
        _field("referrer", Type.TEXT, "piece4"),
        _field("user_agent", Type.LABEL, "piece6"),
    ),
    Roles(
        id="client",
        text="url",
        filters=("method", "status"),
        number="status",
        measure="bytes",
        group="method",
        series="status",
        top="url",
    ),
    Lines(separator='"', pieces=7),
)

TEXT = Dataset(
    "text",
    (
        _time("iso_time(replace(substring(line, 1, 23), ',', '.'))"),
        _field("level", Type.LABEL, "text_before(substring(line, 25, 8), ' ')"),
        Column("thread", Type.LABEL, "text_between(line, '[', ']')"),
        Column("logger", Type.LABEL, "text_between(line, '] ', ' ')"),
        Column("message", Type.TEXT, "text_between(line, ' - ', ' request=')"),
        _pair("request", Type.HEX_64, optional=False),
        _pair("user", Type.TEXT),
        _pair("status", Type.SMALL),
        _pair("duration_ms", Type.HUNDREDTHS),
    ),
    Roles(
        id="request",
        text="message",
        filters=("level", "status"),
        number="status",
        measure="duration_ms",
        group="level",
        series="level",
        top="user",
    ),
    Lines(),
)

# Apache writes `-` for a reply without a body.
APACHE = replace(
    ACCESS,
    name="apache",
    columns=tuple(replace(column, optional=column.name == "bytes") for column in ACCESS.columns),
    file="apache.log.zst",
)

KUBERNETES = Dataset(
    "k8s",
    (
        _time("timestamp"),
        *(_member(name, Type.LABEL) for name in ("node", "pod", "container", "stream")),
        _member("trace_id", Type.HEX_128),
        _member("span_id", Type.HEX_64),
        _member("message", Type.TEXT),
    ),
    Roles(
        id="trace_id",
        text="message",
        filters=("node", "pod"),
        number="char_length(message)",
        measure="char_length(message)",
        group="node",
        series="container",
        top="pod",
    ),
    file="k8s.ndjson.zst",
    # These logs have no number.
    computed=(Column("char_length(message)", Type.WHOLE, field="_length", step="length(message)"),),
)

KAFKA = Dataset(
    "kafka",
    (
        _time("iso_time(replace(substring(line, 2, 23), ',', '.'))"),
        _field("level", Type.LABEL, "word(line, 3)"),
        _extracted("component", Type.LABEL, "word(line, 4)", r"^\S+ \S+ \S+ (\S+)"),
        _extracted(
            "topic_partition",
            Type.TEXT,
            "text_between(line, 'partition [', ']')",
            r"partition \[([^\]]+)",
            optional=True,
        ),
        _extracted(
            "epoch", Type.SMALL, "text_between(line, ' epoch ', ' ')", r" epoch (\d+)", True
        ),
        Column("message", Type.TEXT, "text_after(substring(line, 27), ' ')"),
    ),
    Roles(
        id="topic_partition",
        text="message",
        filters=("level", "component"),
        number="epoch",
        measure="epoch",
        group="level",
        series="level",
        top="topic_partition",
    ),
    Lines(continuation=rb"[^\[]"),
    file="kafka.log.zst",
)


def _status_member(name: str, kind: Type, before: str, field: str) -> Column:
    return Column(name, kind, f"text_between(line, '{before}', ',')", field=field)


# An event has some hundreds of members. The peers keep it whole, and a few of them beside it.
NGINX_STATUS = Dataset(
    "nginx-status",
    (
        _time("""epoch_time(text_between(line, '"timestamp":', ','))"""),
        _status_member("pid", Type.LABEL, '"pid":', "pid"),
        _status_member("generation", Type.LABEL, '"generation":', "generation"),
        _status_member("accepted", Type.WHOLE, '"accepted":', "connections.accepted"),
        _status_member("active", Type.SMALL, '"active":', "connections.active"),
        _status_member("requests", Type.WHOLE, '"requests":{"total":', "requests.total"),
        Column("document", Type.TEXT, "line"),
    ),
    Roles(
        id="requests",
        text="document",
        filters=("pid", "generation"),
        number="active",
        measure="active",
        group="pid",
        series="pid",
        top="accepted",
    ),
    Lines(),
    file="nginx-status.ndjson.zst",
)

PGBOUNCER = Dataset(
    "pgbouncer",
    (
        _time("iso_time(substring(line, 1, 23))"),
        Column("pid", Type.WHOLE, "word(line, 3)"),
        _field("level", Type.LABEL, "word(line, 4)"),
        _extracted("client", Type.TEXT, "text_between(line, '@', ' ')", r"@(\S+)", True),
        _extracted(
            "port",
            Type.SMALL,
            "text_after(text_between(line, '@', ' '), ':')",
            r"@[\d.]+:(\d+)",
            optional=True,
        ),
        _pair("db", Type.LABEL),
        Column("message", Type.TEXT, "text_after(line, ' LOG ')"),
    ),
    Roles(
        id="client",
        text="message",
        filters=("level", "db"),
        number="port",
        measure="port",
        group="level",
        series="level",
        top="client",
    ),
    Lines(),
    file="pgbouncer.log.zst",
)

POSTGRES = Dataset(
    "postgres",
    (
        _time("iso_time(substring(line, 1, 19)) - INTERVAL 1 HOUR"),
        Column("client", Type.LABEL, "text_between(line, ' CET:', ':')"),
        _extracted("db", Type.LABEL, "text_between(line, '@', ':')", r"@([^:]+):\[", True),
        _extracted(
            "pid", Type.WHOLE, "text_between(text_after(line, '@'), ':[', ']')", r":\[(\d+)\]:"
        ),
        _field("level", Type.LABEL, "text_between(text_after(line, '@'), ']:', ':')"),
        _extracted(
            "duration_ms",
            Type.THOUSANDTHS,
            "text_between(line, 'duration: ', ' ')",
            r"duration: ([\d.]+)",
            optional=True,
        ),
        Column("message", Type.TEXT, "text_after(line, ':  ')"),
    ),
    Roles(
        id="pid",
        text="message",
        filters=("level", "db"),
        number="duration_ms",
        measure="duration_ms",
        group="level",
        series="level",
        top="pid",
    ),
    Lines(),
    file="postgres.log.zst",
)

DATASETS = {
    dataset.name: dataset
    for dataset in (
        JSON,
        ACCESS,
        TEXT,
        APACHE,
        KUBERNETES,
        KAFKA,
        NGINX_STATUS,
        PGBOUNCER,
        POSTGRES,
    )
}
