"""How fast each format goes in, beside NDJSON. The files are made from the same events."""

import csv
import gzip
import io
import json
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from statistics import median
from typing import Any

import zstandard

from benchmark.engine import Load, say
from benchmark.files import Files
from benchmark.kerf import Host
from benchmark.report import Target, section
from benchmark.trial import Trial

MOST_BYTES = 50_000_000
MOST_RUNS = 3
DISTINCT_KEYS = 100_000
FORMAT_SPEED = Target(0.5, "{:.2f}", is_floor=True)
FREE_FORM_SPEED = Target(1 / 3, "{:.2f}", is_floor=True)
FREE_FORM_SIZE = Target(3, "{:.2f}")
BASE = "NDJSON"

Event = dict[str, Any]
Writer = Callable[[list[Event]], str]


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _flat(event: Event, prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in event.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, str(value)


def _lines(line: Callable[[int, Event], str]) -> Writer:
    return lambda events: "".join(f"{line(n, event)}\n" for n, event in enumerate(events))


def _logfmt(event: Event) -> str:
    return " ".join(f"{k}={v if v.isalnum() else json.dumps(v)}" for k, v in _flat(event))


def _message(event: Event) -> str:
    return f"{event['level']} {json.dumps(event['message'])[1:-1]} trace={event['trace_id']}"


def _rfc3164(_: int, event: Event) -> str:
    time = datetime.fromisoformat(event["timestamp"]).strftime("%b %e %H:%M:%S")
    return f"{time} {event['pod']} {event['service']}[7]: {_message(event)}"


def _rfc5424(_: int, event: Event) -> str:
    header = f"<14>1 {event['timestamp']} {event['pod']} {event['service']} 7 -"
    return f'{header} [at region="{event["region"]}"] {_message(event)}'


def _docker(_: int, event: Event) -> str:
    return _compact({"log": _compact(event) + "\n", "stream": "stdout", "time": event["timestamp"]})


def _table(separator: str) -> Writer:
    def write(events: list[Event]) -> str:
        rows, text = [dict(_flat(event)) for event in events], io.StringIO()
        names = list(dict.fromkeys(name for row in rows for name in row))
        writer = csv.DictWriter(text, names, delimiter=separator)
        writer.writeheader()
        writer.writerows(rows)
        return text.getvalue()

    return write


def _with_own_key(n: int, event: Event) -> str:
    return _compact({**event, "cart": {f"sku{n * 7919 % DISTINCT_KEYS}": n % 10}})


def _with_changing_type(n: int, event: Event) -> str:
    user = event.get("user_id")
    return _compact({**event, "user_id": [user, {"name": user}, [user], n][n * 7919 % 13 % 4]})


FORMATS: dict[str, Writer] = {
    BASE: _lines(lambda _, event: _compact(event)),
    "JSON array": _compact,
    "indented JSON": _lines(lambda _, event: json.dumps(event, indent=2)),
    "logfmt": _lines(lambda _, event: _logfmt(event)),
    "syslog, RFC 3164": _lines(_rfc3164),
    "syslog, RFC 5424": _lines(_rfc5424),
    "CRI": _lines(lambda _, event: f"{event['timestamp']} stdout F {_compact(event)}"),
    "Docker": _lines(_docker),
    "CSV": _table(","),
    "TSV": _table("\t"),
}
FREE_FORM: dict[str, Writer] = {
    f"{DISTINCT_KEYS:,} distinct keys": _lines(_with_own_key),
    "a key that changes type": _lines(_with_changing_type),
}


def _files(source: Files, folder: Path) -> dict[str, tuple[Path, int]]:
    """Each file, with the size of its text."""
    size = min(source.size, MOST_BYTES)
    text = source.generated("json", size).read_bytes()
    events = [json.loads(line) for line in text.splitlines()]
    packed = {
        "NDJSON in gzip": gzip.compress(text, 6),
        "NDJSON in zstd": zstandard.compress(text),
        "NDJSON in UTF-16": text.decode().encode("utf-16"),
    }
    files: dict[str, tuple[Path, int]] = {}
    for name, write in (FORMATS | FREE_FORM).items():
        path = folder / f"format-{len(files)}"
        files[name] = (path, path.write_bytes(write(events).encode()))
    for name, content in packed.items():
        path = folder / f"format-{len(files)}"
        path.write_bytes(content)
        files[name] = (path, len(text))
    for name, kind in (("access log", "access"), ("plain text", "text")):
        path = source.generated(kind, size)
        files[name] = (path, path.stat().st_size)
    return files


def run(trial: Trial) -> None:
    hosts = trial.empty_hosts
    say("Timing formats")
    files = _files(trial.files, trial.scratch)
    loads: dict[tuple[str, str], list[Load]] = {}
    for turn in range(min(trial.options.runs, MOST_RUNS)):
        for number, (name, (path, _)) in enumerate(files.items()):
            for host in hosts:
                load = host.at(f"format-{number}-{turn}").ingest(path)
                loads.setdefault((name, host.name), []).append(load)

    def speed(name: str, host: Host) -> float:
        return files[name][1] / median(load.seconds for load in loads[name, host.name])

    def row(name: str) -> list[str]:
        target = FREE_FORM_SPEED if name in FREE_FORM else FORMAT_SPEED
        speeds = [target.judge(speed(name, host) / speed(BASE, host)) for host in hosts]
        own, base = (loads[each, hosts[0].name][0].stored_bytes for each in (name, BASE))
        size = FREE_FORM_SIZE.judge(own / base) if name in FREE_FORM else ""
        return [name, *speeds, str(target), size]

    section(
        "Formats",
        [f"MB/s ÷ {BASE}'s", *(host.name for host in hosts), "target", f"size ÷ {BASE}'s"],
        [row(name) for name in files if name != BASE],
        f"Megabytes of UTF-8 text, median of up to {MOST_RUNS}. The target for size is "
        f"{FREE_FORM_SIZE}.",
    )
