"""Ten times the logs, over ten times the days: what that does to time and to memory."""

import subprocess
import sys
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from time import perf_counter

from benchmark import memory, metered, speed
from benchmark.duck import DuckDB
from benchmark.engine import BenchError, say
from benchmark.kerf import Host
from benchmark.needles import Picker
from benchmark.queries import NAMES, Query, twelve
from benchmark.report import Target, millis, section
from benchmark.trial import Trial

FACTOR = 10
DAYS = 7
MOST_RUNS = 3
LOOKUPS = ("id", "absent")
TIME = Target(FACTOR, "{:.1f}")
LOOKUP_TIME = Target(2, "{:.1f}")
CLI_MB = Target(256, "{:.0f}")


@dataclass(frozen=True)
class Figures:
    """At one size."""

    seconds: Mapping[str, Mapping[str, float]]
    """By host, and then by job."""
    cli_bytes: Mapping[str, int]
    wasm_bytes: int | None


def run(trial: Trial) -> None:
    logs = trial.files.generated("json", trial.files.size * FACTOR, "--days", str(DAYS * FACTOR))
    with closing(DuckDB(trial.dataset, logs, afresh=False)) as reference:
        picker = Picker(trial.dataset, logs, reference, trial.options.seed)
        queries = twelve(trial.dataset, replace(trial.needles, present_id=picker.present_id()))
        small = _measure(trial, "small", trial.logs, trial.duckdb, trial.queries)
        large = _measure(trial, "large", logs, reference, queries)

    size = f"{trial.files.size * FACTOR / 1e9:g} GB"
    for host, after in large.seconds.items():
        before = small.seconds[host]
        growth = {job: after[job] / before[job] for job in after}
        section(
            f"Ten times the data: {host}",
            ["milliseconds", "before", "after", "ratio"],
            [[job, millis(before[job]), millis(after[job]), f"{growth[job]:.1f}"] for job in after],
            "It searches a copy of the CLI's folder." if host == "edge" else "",
        )
        worst = max(growth, key=growth.__getitem__)
        trial.scores.add(f"{size}: {host} time ÷ a tenth's, worst ({worst})", growth[worst], TIME)
        lookup = max(growth[name] for name in LOOKUPS)
        trial.scores.add(
            f"{size}: {host}, the same for an id, present or absent", lookup, LOOKUP_TIME
        )
    section(
        "Ten times the data: the CLI's memory",
        ["peak with one thread, MB", "before", "after"],
        [
            [job, *(f"{figures.cli_bytes[job] / 1e6:.0f}" for figures in (small, large))]
            for job in large.cli_bytes
        ],
    )
    worst = max(large.cli_bytes, key=large.cli_bytes.__getitem__)
    trial.scores.add(f"{size}: CLI MB a thread ({worst})", large.cli_bytes[worst] / 1e6, CLI_MB)
    if large.wasm_bytes:
        title = f"{size}: WASM MiB after the twelve"
        trial.scores.add(title, large.wasm_bytes / 2**20, memory.CAP_MIB)


def _measure(
    trial: Trial, name: str, logs: Path, reference: DuckDB, queries: Mapping[str, Query]
) -> Figures:
    say(f"Loading and timing {logs.name}")
    cli = trial.empty_cli.at(name)
    writing, peaks = {}, {}
    for verb, *arguments in (["ingest", str(logs), "--threads", "1"], ["compact"]):
        start = perf_counter()
        peaks[verb] = _peak_bytes([str(cli.kerf), verb, cli.address, *arguments])
        writing[verb] = perf_counter() - start
    peaks |= {job: _peak_bytes(cli.search_command(queries[job].kerf)) for job in NAMES}
    exact = {job: reference.rows(query.exact) for job, query in queries.items()}

    def searching(host: Host) -> dict[str, float]:
        return {
            job: speed.fastest(host, [query.kerf], query, exact[job], _runs(trial, job))
            for job, query in queries.items()
        }

    seconds, wasm_bytes = {cli.name: writing | searching(cli)}, None
    if trial.options.edge:
        with metered.serve(trial.kerf, trial.scratch / name) as empty:
            edge = empty.copy_of(cli)
            seconds[edge.name] = searching(edge)
            wasm_bytes = edge.memory_bytes()
    return Figures(seconds, peaks, wasm_bytes)


def _runs(trial: Trial, job: str) -> int:
    return trial.options.runs if job in LOOKUPS else min(trial.options.runs, MOST_RUNS)


def _peak_bytes(command: list[str]) -> int:
    script = Path(__file__).with_name("peak.py")
    done = subprocess.run([sys.executable, "-IS", script, *command], capture_output=True, text=True)
    if done.returncode != 0:
        raise BenchError(f"{' '.join(command)} failed: {done.stderr}")
    return int(done.stdout)
