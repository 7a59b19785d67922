"""A search that nothing can narrow, beside `zstd -dc | rg`."""

from pathlib import Path

from benchmark import answers, grep, speed
from benchmark.cli import timed_process
from benchmark.engine import BenchError, Rows, say
from benchmark.files import compressed
from benchmark.queries import Query
from benchmark.report import floor, millis, section
from benchmark.trial import Trial

# It has no literal, and a match may begin in any field and end in any later one.
REGEX = "[a-f]{6}.*[0-9]{6}"
QUERY = Query("a regex across fields", f"/{REGEX}/ | count()", [], [], answers.same_counts())
MOST_RUNS = 3
LEAD = floor(2, aim=4)


class Pipeline:
    """Its queries are ripgrep's flags."""

    name = "zstd -dc | rg"

    def __init__(self, archive: Path) -> None:
        self._archive = archive

    def run(self, text: str) -> tuple[float, Rows]:
        script = f'zstd -dc "$1" | rg --no-config --count --include-zero {text} "$2"'
        seconds, output = timed_process(["sh", "-c", script, "sh", str(self._archive), REGEX])
        return seconds, [{"_count": int(output)}]


def exact(trial: Trial) -> Rows:
    return [{"_count": grep.count(trial.logs, REGEX)}]


def run(trial: Trial) -> None:
    cli, pipeline = trial.cli, Pipeline(compressed(trial.logs))
    say(f"Timing {QUERY.kerf}")
    if pruned := cli.search(QUERY.kerf)[1]["blocks_pruned"]:
        raise BenchError(f"{QUERY.kerf} should defeat every filter, and ruled out {pruned} blocks")
    rows, runs = exact(trial), min(trial.options.runs, MOST_RUNS)
    theirs = speed.fastest(pipeline, ["--text --no-unicode"], QUERY, rows, runs)
    own = speed.fastest(cli, [QUERY.kerf], QUERY, rows, runs)
    section(
        "Rebuilding every event",
        ["milliseconds", pipeline.name, cli.name],
        [[f"`{QUERY.kerf}`", millis(theirs), millis(own)]],
        f"One core, median of {runs}. The pipeline reads the whole file under zstd -3.",
    )
    trial.scores.add(f"json: rebuilding every event, {pipeline.name} ÷ CLI", theirs / own, LEAD)
