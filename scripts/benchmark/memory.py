"""The Worker's WASM memory."""

from benchmark.dataset import Dataset
from benchmark.edge import Edge
from benchmark.engine import say
from benchmark.needles import Needles
from benchmark.queries import twelve
from benchmark.report import Target, section

BODY_BYTES = 100_000_000
CAP_MIB = Target(96, "{:.1f}")


def measure(edge: Edge, dataset: Dataset, needles: Needles) -> list[list[str]]:
    def row(title: str) -> list[str]:
        return [title, CAP_MIB.judge(edge.memory_bytes() / 2**20), str(CAP_MIB)]

    say("Measuring the edge's memory")
    for query in twelve(needles).values():
        edge.search(query.kerf)
    after_searches = row("after loading, compaction and the twelve queries")
    edge.send_whole("one-request", dataset.logs("json", BODY_BYTES).read_bytes())
    return [after_searches, row(f"after a request body of {BODY_BYTES // 10**6} MB")]


def report(rows: list[list[str]]) -> None:
    section("Memory", ["WASM memory, MiB", "edge", "target"], rows)
