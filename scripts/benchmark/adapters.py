"""How fast each shipper's route ingests, beside POST R/events with the same events."""

import json
from collections.abc import Callable
from datetime import datetime
from functools import partial
from statistics import median

import cramjam

from benchmark.engine import BenchError, say
from benchmark.report import Target, section
from benchmark.trial import Trial

# Of log lines. As OTLP's attributes in JSON they grow to about the 10 MB that Vector sends.
BATCH_BYTES = 5_000_000
SHARE = Target(0.5, "{:.2f}", is_floor=True)
OWN = "POST R/events"
OTLP = "/v1/logs?repository={}"

# A line of JSON, and its time in nanoseconds.
Events = list[tuple[str, int]]
Attributes = dict[str, str]
Split = Callable[[str], tuple[str, Attributes]]


def run(trial: Trial) -> None:
    runs = trial.options.runs
    say("Timing the shippers' routes")
    with trial.logs.open() as file:
        lines = [line.rstrip("\n") for line in file.readlines(BATCH_BYTES)]
    events = [(line, _nanos(line)) for line in lines]
    bodies = {name: encode(events) for name, (_, encode) in ROUTES.items()}
    edges = {name: trial.empty_edge.at(f"adapter-{number}") for number, name in enumerate(ROUTES)}
    seconds: dict[str, list[float]] = {name: [] for name in ROUTES}
    # In turns, so that a slow spell of the machine falls on all alike. The first round warms up.
    for _ in range(runs + 1):
        for name, (path, _) in ROUTES.items():
            edge = edges[name]
            seconds[name].append(edge.send("POST", path.format(edge.repository), bodies[name])[0])
            # Otherwise its alarm would ring during a later timing.
            edge.flush()

    raw_bytes = sum(len(line.encode()) for line in lines)
    errors = sum(json.loads(line)["level"] == "ERROR" for line in lines)
    rows = []
    for name, edge in edges.items():
        stored = edge.count("level=ERROR")
        if stored != errors * (runs + 1):
            raise BenchError(f"{name} stored {stored} errors of {errors * (runs + 1)}")
        own, baseline = median(seconds[name][1:]), median(seconds[OWN][1:])
        share = ["", ""] if name == OWN else [SHARE.judge(baseline / own), str(SHARE)]
        rows.append(
            [name, f"{len(bodies[name]) / 1e6:.1f}", f"{raw_bytes / own / 1e6:.0f}", *share]
        )
    section(
        "Shippers' routes",
        ["route", "body, MB", "MB/s of log lines", f"÷ {OWN}", "target"],
        rows,
        "The same JSON lines, as each protocol's text unless it says otherwise. Medians.",
    )


def _nanos(line: str) -> int:
    time = datetime.fromisoformat(json.loads(line)["timestamp"])
    return round(time.timestamp() * 1000) * 1_000_000


def _json(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([128 | value & 127]) + _varint(value >> 7)


def _field(number: int, *parts: bytes) -> bytes:
    """A length-delimited protobuf field."""
    return _varint(number << 3 | 2) + _varint(sum(map(len, parts))) + b"".join(parts)


def _lines(events: Events) -> bytes:
    return "".join(f"{line}\n" for line, _ in events).encode()


def _bulk(events: Events) -> bytes:
    return "".join(f'{{"create":{{"_index":"web"}}}}\n{line}\n' for line, _ in events).encode()


def _humio_events(events: Events) -> bytes:
    listed = [{"timestamp": nanos // 1_000_000, "rawstring": line} for line, nanos in events]
    return _json([{"tags": {"host": "web1"}, "events": listed}])


def _humio_messages(events: Events) -> bytes:
    return _json([{"messages": [line for line, _ in events], "tags": {"host": "web1"}}])


def _hec(events: Events) -> bytes:
    return b"".join(_json({"time": ns / 1e9, "host": "web1", "event": line}) for line, ns in events)


def _as_body(line: str) -> tuple[str, Attributes]:
    return line, {}


def _as_attributes(line: str) -> tuple[str, Attributes]:
    """As an SDK logs it: the message is the body, and the other values are attributes."""
    attributes: Attributes = {}
    for key, value in json.loads(line).items():
        if isinstance(value, dict):
            attributes |= {f"{key}.{inner}": str(own) for inner, own in value.items()}
        elif key != "timestamp":
            attributes[key] = str(value)
    return attributes.pop("message"), attributes


def _otlp_json(split: Split, events: Events) -> bytes:
    def listed(attributes: Attributes) -> list[object]:
        return [{"key": key, "value": {"stringValue": text}} for key, text in attributes.items()]

    def record(line: str, nanos: int) -> object:
        body, own = split(line)
        return {
            "timeUnixNano": str(nanos),
            "body": {"stringValue": body},
            "attributes": listed(own),
        }

    resource = {"attributes": listed({"host.name": "web1"})}
    scope_logs = [{"scope": {"name": "app"}, "logRecords": [record(*event) for event in events]}]
    return _json({"resourceLogs": [{"resource": resource, "scopeLogs": scope_logs}]})


def _otlp_protobuf(split: Split, events: Events) -> bytes:
    def listed(number: int, attributes: Attributes) -> bytes:
        pairs = ((key.encode(), _field(1, text.encode())) for key, text in attributes.items())
        return b"".join(_field(number, _field(1, key), _field(2, value)) for key, value in pairs)

    def record(line: str, nanos: int) -> bytes:
        body, own = split(line)
        time = b"\x09" + nanos.to_bytes(8, "little")
        return _field(2, time, _field(5, _field(1, body.encode())), listed(6, own))

    scope_logs = _field(2, _field(1, _field(1, b"app")), *(record(*event) for event in events))
    return _field(1, _field(1, listed(1, {"host.name": "web1"})), scope_logs)


def _loki_json(events: Events) -> bytes:
    values = [[str(nanos), line] for line, nanos in events]
    return _json({"streams": [{"stream": {"host": "web1"}, "values": values}]})


def _loki_protobuf(events: Events) -> bytes:
    def entry(line: str, nanos: int) -> bytes:
        time = _field(1, b"\x08", _varint(nanos // 10**9), b"\x10", _varint(nanos % 10**9))
        return _field(2, time, _field(2, line.encode()))

    push = _field(1, _field(1, b'{host="web1"}'), *(entry(*event) for event in events))
    return bytes(cramjam.snappy.compress_raw(push))


ROUTES: dict[str, tuple[str, Callable[[Events], bytes]]] = {
    OWN: ("/api/v1/repositories/{}/events", _lines),
    "Elasticsearch bulk": ("/_bulk?repository={}", _bulk),
    "Humio, structured": ("/api/v1/dataspaces/{}/ingest", _humio_events),
    "Humio, unstructured": ("/api/v1/dataspaces/{}/ingest-messages", _humio_messages),
    "HEC, events": ("/services/collector?repository={}", _hec),
    "HEC, raw": ("/services/collector/raw?host=web1&repository={}", _lines),
    "OTLP, protobuf": (OTLP, partial(_otlp_protobuf, _as_body)),
    "OTLP, protobuf, as attributes": (OTLP, partial(_otlp_protobuf, _as_attributes)),
    "OTLP, JSON": (OTLP, partial(_otlp_json, _as_body)),
    "OTLP, JSON, as attributes": (OTLP, partial(_otlp_json, _as_attributes)),
    "Loki, protobuf": ("/loki/api/v1/push?repository={}", _loki_protobuf),
    "Loki, JSON": ("/loki/api/v1/push?repository={}", _loki_json),
    "Logpush": ("/api/v1/ingest/logpush?repository={}", _lines),
}
