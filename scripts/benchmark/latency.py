"""Cold searches in the Worker, through a bucket as slow as R2."""

import shutil
import subprocess
from pathlib import Path
from statistics import median

from benchmark import answers, metered
from benchmark.cli import Cli
from benchmark.engine import BenchError, say
from benchmark.files import shares
from benchmark.queries import Query, newest
from benchmark.report import Target, section
from benchmark.trial import Trial
from benchmark.workerd import ROOT

SEGMENTS = 500
# Compaction merges only what arrived in one window, and none is longer than this.
WINDOW_DAYS = 7
COLD_RUNS = 3
# A search that takes longer is nearly all waiting, which is the same each time.
PATIENCE_SECONDS = 2
ID_SECONDS = Target(1.2, "{:.2f}")
NEWEST_SECONDS = Target(0.6, "{:.2f}")


def run(trial: Trial) -> None:
    searches = {
        "an id": (trial.queries["id"], ID_SECONDS),
        "the newest 100": (newest(trial.dataset, {}), NEWEST_SECONDS),
    }
    fresh, compacted = _arrive(trial)
    folder = trial.scratch / "latency"
    with metered.serve(trial.kerf, folder) as edge:
        edge.copy_of(fresh)
        edge.copy_of(compacted)

    rows, runs = [], min(COLD_RUNS, trial.options.runs)
    for cli in (compacted, fresh):
        for name, (query, target) in searches.items():
            title = f"{name} in {cli.info()['segments']} {cli.folder.name} segments"
            say(f"Timing {title}")
            results = [_cold(trial, cli, folder, query)]
            while len(results) < runs and results[0][0] < PATIENCE_SECONDS:
                results.append(_cold(trial, cli, folder, query))
            seconds, reads, trips = map(median, zip(*results, strict=True))
            rows.append([title, f"{seconds:.2f}", f"{reads:.0f}", f"{trips:.0f}"])
            if cli is compacted:
                trial.scores.add(f"slow bucket: seconds for {title}", seconds, target)
    section(
        "A slow bucket",
        ["cold search", "seconds", "reads", "round trips"],
        rows,
        f"{trial.logs.stat().st_size / 1e6:,.0f} MB in the Worker, whose every call to the bucket "
        f"waits {metered.BUCKET_DELAY_MS} ms, {metered.CALLS_AT_ONCE} at a time. Calls to the "
        "Digest are not delayed. Each search is the first of a new isolate, and a time is the "
        f"median of up to {runs}. Compacted segments have their filters in packs; fresh ones are "
        "as they would be if no maintenance ran.",
    )


def _arrive(trial: Trial) -> tuple[Cli, Cli]:
    """The same segments as they arrived, and with each compacted by itself."""
    say(f"Loading {SEGMENTS} segments")
    fresh, compacted = map(trial.empty_cli.at, ("fresh", "compacted"))
    file, kerf = trial.scratch / "piece.log", _development_build(trial)
    for number, piece in enumerate(shares(trial.logs, SEGMENTS)):
        file.write_bytes(piece)
        clock = ["faketime", "-f", f"-{(SEGMENTS - number) * WINDOW_DAYS}d"]
        ingest = [str(kerf), "ingest", fresh.address, str(file), "--threads", "1", "--force"]
        subprocess.run([*clock, *ingest], capture_output=True, check=True)
    shutil.copytree(fresh.folder, compacted.folder)
    compacted.command("compact")
    if (segments := compacted.info()["segments"]) < SEGMENTS:
        raise BenchError(f"compaction left only {segments} of {SEGMENTS} segments")
    return fresh, compacted


def _development_build(trial: Trial) -> Path:
    """faketime sets the clock through the loader, which the static release build does without."""
    if trial.options.build:
        subprocess.run(
            ["cargo", "build", "-p", "kerf", "--target-dir", "target"], cwd=ROOT, check=True
        )
    return ROOT / "target" / "debug" / "kerf"


def _cold(trial: Trial, source: Cli, folder: Path, query: Query) -> tuple[float, float, float]:
    """Seconds, reads of the bucket, and round trips."""
    with metered.serve(trial.kerf, folder, source.folder.name) as edge:
        edge.slow_down()
        seconds, reply = edge.ask(query.kerf)
        reads = edge.counts()["reads"]
    answers.require(query.agrees, trial.exact(query), reply["rows"], edge.name, query.kerf)
    return seconds, reads, reply["stats"]["round_trips"]
