"""The Worker's WASM memory."""

from benchmark.engine import say
from benchmark.report import Target, section
from benchmark.trial import Trial

BODY_BYTES = 100_000_000
CAP_MIB = Target(96, "{:.1f}")


def run(trial: Trial) -> None:
    edge = trial.edge

    def row(title: str) -> list[str]:
        return [title, CAP_MIB.judge(edge.memory_bytes() / 2**20), str(CAP_MIB)]

    say("Measuring the edge's memory")
    for query in trial.queries.values():
        edge.search(query.kerf)
    rows = [row("after loading, compaction and the twelve queries")]
    edge.at("one-request").send_whole(trial.files.generated("json", BODY_BYTES).read_bytes())
    rows.append(row(f"after a request body of {BODY_BYTES // 10**6} MB"))
    section("Memory", ["WASM memory, MiB", "edge", "target"], rows)
