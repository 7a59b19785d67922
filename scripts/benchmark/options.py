"""The command line."""

import os
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmark.datasets import DATASETS
from benchmark.queries import NAMES
from benchmark.workerd import ROOT

USUAL = ("ingest", *NAMES, "rebuild", "threads", "latency", "cost", "crowd")
OTHERS = ("growth", "reads", "memory", "acknowledge", "adapters", "formats", "functions", "browser")
GENERATED = [name for name, dataset in DATASETS.items() if dataset.file is None]
REAL = [name for name in DATASETS if name not in GENERATED]
# Less than this may hold no rare word, and hours without events.
FEWEST_BYTES = 10_000_000


@dataclass(frozen=True)
class Options:
    size: int
    seed: int
    runs: int
    only: list[str]
    data: list[str]
    real: Path
    keep: Path | None
    edge: bool
    build: bool


def parse() -> Options:
    parser = ArgumentParser(
        prog="scripts/bench",
        description="Runs Kerf beside ClickHouse and DuckDB, one core each, and prints the figures "
        "as Markdown. A section with a wrong answer gives no figures, and fails the run.",
        epilog="scripts/bench --lint checks the benchmark's own Python instead.",
    )
    add = parser.add_argument
    add("--bytes", dest="size", metavar="N", type=int, default=10**9, help="of each kind (1 GB)")
    add("--seed", metavar="S", type=int, default=1, help="of the logs and the needles (1)")
    add("--runs", metavar="N", type=int, default=7, help="timed runs of each query (7)")
    add(
        "--only",
        metavar="NAMES",
        type=_names((*USUAL, *OTHERS), {"usual": USUAL, "queries": NAMES}),
        default=list(USUAL),
        help=f"sections, with commas. `usual`, the default, is {', '.join(USUAL)}; `queries` is "
        f"those from {NAMES[0]} to {NAMES[-1]}. The others are {', '.join(OTHERS)}. Ingest and the "
        "queries run on each dataset, and the rest on json",
    )
    add(
        "--data",
        metavar="NAMES",
        type=_names(list(DATASETS), {"generated": GENERATED, "real": REAL}),
        help=f"datasets, with commas. `generated` is {', '.join(GENERATED)}; `real` is "
        f"{', '.join(REAL)} (all that are present)",
    )
    add(
        "--real",
        metavar="DIR",
        type=Path,
        default=os.environ.get("KERF_SHARED_LOGS", ROOT.parent / "shared" / "logs"),
        help="where the real logs are (KERF_SHARED_LOGS, or ../shared/logs)",
    )
    add(
        "--keep",
        metavar="DIR",
        type=Path,
        help="keep the logs and the peers' tables for reuse; `ingest` loads the tables anew",
    )
    add("--no-edge", dest="edge", action="store_false", help="leave out all that needs the Worker")
    add("--no-build", dest="build", action="store_false", help="use Kerf as it was last built")
    given = parser.parse_args()
    present = [
        name for name, it in DATASETS.items() if not it.file or (given.real / it.file).exists()
    ]
    given.data = given.data or present
    options = Options(**vars(given))
    if absent := [name for name in options.data if name not in present]:
        parser.error(f"{options.real} lacks the logs of {', '.join(absent)}; see --real")
    if options.size < FEWEST_BYTES:
        parser.error(f"--bytes must be at least {FEWEST_BYTES}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    if not 0 <= options.seed < 2**64:
        parser.error("--seed must be an unsigned 64-bit number")
    return options


def _names(known: Sequence[str], groups: Mapping[str, Sequence[str]]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = [name for word in text.split(",") for name in groups.get(word, [word])]
        for name in names:
            if name not in known:
                raise ArgumentTypeError(f"{name!r} is none of: {', '.join([*groups, *known])}")
        return list(dict.fromkeys(names))

    return parse
