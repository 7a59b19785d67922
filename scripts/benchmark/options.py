"""The command line."""

from argparse import ArgumentParser, ArgumentTypeError
from dataclasses import dataclass
from pathlib import Path

from benchmark.queries import NAMES

USUAL_PARTS = (*NAMES, "reads", "size", "memory", "acknowledge")
PARTS = (*USUAL_PARTS, "adapters", "formats", "functions", "browser")
# Less than this may hold no rare word, and hours without events.
FEWEST_BYTES = 10_000_000


@dataclass(frozen=True)
class Options:
    size: int
    seed: int
    runs: int
    only: list[str]
    keep: Path | None
    edge: bool
    build: bool


def parse() -> Options:
    parser = ArgumentParser(
        prog="scripts/bench",
        description="Runs Kerf beside ClickHouse and DuckDB on generated logs, one core each, and "
        "prints the figures as Markdown. Fails if any answer is wrong.",
        epilog="scripts/bench --lint checks the benchmark's own Python instead.",
    )
    add = parser.add_argument
    add("--bytes", dest="size", metavar="N", type=int, default=10**9, help="of each kind (1 GB)")
    add("--seed", metavar="S", type=int, default=1, help="of the logs and the needles (1)")
    add("--runs", metavar="N", type=int, default=7, help="timed runs of each query (7)")
    add(
        "--only",
        metavar="NAMES",
        type=_parts,
        default=list(USUAL_PARTS),
        help=f"some of these, with commas: queries (all twelve), {', '.join(PARTS)} "
        "(all but the last four)",
    )
    add("--keep", metavar="DIR", type=Path, help="keep the logs and the peers' databases for reuse")
    add("--no-edge", dest="edge", action="store_false", help="leave out the Worker")
    add("--no-build", dest="build", action="store_false", help="use the CLI as it was last built")
    options = Options(**vars(parser.parse_args()))
    if options.size < FEWEST_BYTES:
        parser.error(f"--bytes must be at least {FEWEST_BYTES}")
    if "browser" in options.only and not options.edge:
        parser.error("the browser is compared with the edge, so --no-edge cannot go with it")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    if not 0 <= options.seed < 2**64:
        parser.error("--seed must be an unsigned 64-bit number")
    return options


def _parts(text: str) -> list[str]:
    parts = text.replace("queries", ",".join(NAMES)).split(",")
    for part in parts:
        if part not in PARTS:
            raise ArgumentTypeError(f"{part!r} is none of: queries, {', '.join(PARTS)}")
    return parts
