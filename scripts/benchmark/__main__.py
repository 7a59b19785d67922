"""One run: build, take each dataset through its sections, and end with the targets."""

import os
import signal
import subprocess
import sys
import traceback
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import chdb
import duckdb

from benchmark import cores
from benchmark.datasets import DATASETS
from benchmark.engine import BenchError, say
from benchmark.files import Files
from benchmark.options import Options, parse
from benchmark.report import Scorecard, section
from benchmark.sections import SECTIONS, Section
from benchmark.trial import Bench, Trial
from benchmark.workerd import ROOT


def run(options: Options, scratch: Path) -> bool:
    """Whether every section gave its figures."""
    plan = [
        (DATASETS[name], chosen)
        for name in options.data
        if (chosen := [it for it in SECTIONS if it.is_chosen(options, DATASETS[name])])
    ]
    if not plan:
        raise BenchError("none of those sections runs with this --data, or with --no-edge")
    if options.build:
        subprocess.run([ROOT / "scripts" / "build"], stdout=sys.stderr, check=True)
    cores.pin()

    programs = Path(os.environ["KERF_BIN_DIR"])
    kept = (options.keep or scratch).resolve()
    kept.mkdir(parents=True, exist_ok=True)
    files = Files(programs / "kerf-loggen", options.size, options.seed, options.real, kept)
    bench = Bench(options, programs / "kerf", files, Scorecard())
    print(
        f"# Benchmark\n\nKerf ({programs.name} build), ClickHouse {chdb.engine_version} and DuckDB "
        f"{duckdb.__version__} on one core of {cores.processor()}, with seed {options.seed}."
    )
    outcomes, durations = [], []
    for dataset, sections in plan:
        with TemporaryDirectory(dir=scratch) as folder, ExitStack() as stack:
            trial = Trial(bench, dataset, Path(folder), stack)
            for part in sections:
                start = perf_counter()
                outcomes.append(_attempt(part, trial))
                durations.append([f"{dataset.name}: {part.name}", f"{perf_counter() - start:.0f}"])
    section(
        "Durations", ["section", "seconds"], durations, "Each includes what it was first to load."
    )
    bench.scores.report()
    return all(outcomes)


def _attempt(part: Section, trial: Trial) -> bool:
    """A run is long, so one section's failure does not cost the others their figures."""
    title = f"{trial.dataset.name}: {part.name}"
    try:
        part.run(trial)
    except Exception as error:
        say(f"error: {title}: {error if isinstance(error, BenchError) else traceback.format_exc()}")
        trial.scores.add_failure(title)
        return False
    return True


def main() -> None:
    options = parse()
    # Ending by an exception stops the edge and removes the scratch folder.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        with TemporaryDirectory(prefix="kerf-bench-") as scratch:
            if not run(options, Path(scratch).resolve()):
                sys.exit("error: some sections failed")
    except (BenchError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


main()
