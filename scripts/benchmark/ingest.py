"""How fast each engine loads the logs, and how small it keeps them."""

from benchmark.datasets import JSON
from benchmark.edge import REQUEST_BYTES
from benchmark.files import compressed
from benchmark.report import floor, section
from benchmark.trial import Trial

SPEEDS = {"CLI": floor(2, aim=3), "edge": floor(0.5, aim=0.7)}
RATIO = floor(16, aim=20)


def run(trial: Trial) -> None:
    peers = {peer.name: peer.load for peer in (trial.clickhouse, trial.duckdb) if peer.load}
    hosts = {host.name: trial.stored[host.name] for host in trial.hosts}
    fastest = max(load.megabytes_a_second for load in peers.values())
    leads = {name: own.loaded.megabytes_a_second / fastest for name, own in hosts.items()}
    loaded = [*peers.values(), *(own.loaded for own in hosts.values())]
    compacted = [own.compacted for own in hosts.values()]
    blanks = [""] * len(peers)
    zstd_ratio = trial.logs.stat().st_size / compressed(trial.logs).stat().st_size
    section(
        f"Ingest: {trial.dataset.name}",
        ["", *peers, *hosts],
        [
            ["MB/s", *(f"{load.megabytes_a_second:.0f}" for load in loaded)],
            ["÷ the faster peer's", *blanks, *(f"{lead:.2f}" for lead in leads.values())],
            ["compaction, MB/s", *blanks, *(f"{it.megabytes_a_second:.0f}" for it in compacted)],
            ["raw ÷ stored after it", *(f"{it.ratio:.1f}" for it in (*peers.values(), *compacted))],
        ],
        f"Under zstd -3, raw ÷ stored is {zstd_ratio:.1f}. No engine's load includes merging or "
        f"sorting. The edge gets requests of {REQUEST_BYTES // 10**6} MB, one at a time, and its "
        "sender and emulated bucket share its core.",
    )
    if trial.dataset is JSON:
        for name, own in hosts.items():
            trial.scores.add(f"json: {name} ingest ÷ the faster peer's", leads[name], SPEEDS[name])
            trial.scores.add(f"json: raw ÷ stored, {name}", own.compacted.ratio, RATIO)
