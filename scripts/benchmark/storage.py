"""How fast each engine loads the logs, and how small it keeps them."""

from collections.abc import Mapping, Sequence

from benchmark.dataset import KINDS, Dataset, zstd_ratio
from benchmark.engine import Load, say
from benchmark.kerf import Host
from benchmark.report import Target, section

KERF_RATIO = Target(15, "{:.1f}", is_floor=True)
# Logs that compress better than this would flatter every engine.
ZSTD_RATIO = Target(10, "{:.1f}")


def ingest(hosts: Sequence[Host], dataset: Dataset, kind: str) -> dict[str, Load]:
    logs = dataset.logs(kind)
    loads = {}
    for host in hosts:
        say(f"Loading {kind} logs: {host.name}")
        loads[host.name] = host.ingest(kind, logs)
    return loads


def compact(hosts: Sequence[Host], kind: str, loads: Mapping[str, Load]) -> dict[str, Load]:
    say(f"Compacting {kind} logs")
    return {host.name: host.compact(kind, loads[host.name]) for host in hosts}


def report_ingest(loads: Mapping[str, Load], compactions: Mapping[str, Load]) -> None:
    def speed(load: Load | None) -> str:
        return f"{load.raw_bytes / 1e6 / load.seconds:.0f}" if load else ""

    section(
        "Ingest",
        ["JSON logs", *loads],
        [
            ["MB/s", *map(speed, loads.values())],
            ["raw ÷ stored", *(f"{load.ratio:.1f}" for load in loads.values())],
            ["compaction, MB/s", *(speed(compactions.get(name)) for name in loads)],
        ],
        "At the edge, the sending CLI and the emulated bucket share the Worker's one core.",
    )


def measure_kinds(
    hosts: Sequence[Host], dataset: Dataset, json_loads: Mapping[str, Load]
) -> list[list[str]]:
    rows = []
    for kind in KINDS:
        loads = json_loads if kind == "json" else compact(hosts, kind, ingest(hosts, dataset, kind))
        ratios = [KERF_RATIO.judge(loads[host.name].ratio) for host in hosts]
        zstd = ZSTD_RATIO.judge(zstd_ratio(dataset.logs(kind)))
        rows.append([kind, *ratios, str(KERF_RATIO), zstd, str(ZSTD_RATIO)])
    return rows


def report_kinds(rows: list[list[str]], hosts: Sequence[Host]) -> None:
    head = ["raw ÷ stored", *(host.name for host in hosts), "target", "zstd -3", "its limit"]
    section("Stored size", head, rows, "Kerf's sizes are after compaction, filters included.")
