"""How much a search reads. These figures are counts, so they are the same on any machine."""

from collections.abc import Iterable, Mapping, Sequence

from benchmark import answers
from benchmark.duck import DuckDB
from benchmark.engine import Load, say
from benchmark.kerf import Host
from benchmark.needles import Needles
from benchmark.queries import Query, group_by, trace, twelve
from benchmark.report import Target, section

ID_LENGTH = 32
PIECE_LENGTH = 16
SMALL_FIELDS = ("level", "service", "region", "pod")
HOURLY = ("substring", "percentile", "histogram")
PERCENT = "{:.2%}"


class Meter:
    """Counts what one host reads for answers that are right."""

    def __init__(self, host: Host, reference: DuckDB) -> None:
        self._host = host
        self._reference = reference
        self.most_round_trips = 0

    def bytes_read(self, query: Query, span_ms: range | None = None) -> int:
        rows, stats = self._host.search(query.kerf, span_ms)
        exact = self._reference.rows(query.exact, span_ms)
        asked = query.kerf if span_ms is None else f"{query.kerf} in {span_ms}"
        answers.require(query.agrees, exact, rows, self._host.name, asked)
        self.most_round_trips = max(self.most_round_trips, stats["round_trips"])
        return stats["bytes_read"]


def measure(
    hosts: Sequence[Host], loads: Mapping[str, Load], reference: DuckDB, needles: Needles
) -> list[list[str]]:
    say("Counting reads")
    meters = [Meter(host, reference) for host in hosts]
    rows = []

    def add(title: str, target: Target, figures: Iterable[float]) -> None:
        rows.append([title, *map(target.judge, figures), str(target)])

    for title, share, queries in _selective(needles):
        worst = [max(map(meter.bytes_read, queries)) for meter in meters]
        add(
            f"{title} ÷ stored, worst of {len(queries)}",
            Target(share, PERCENT),
            (read / loads[host.name].stored_bytes for read, host in zip(worst, hosts, strict=True)),
        )

    all_queries = twelve(needles)
    whole = {
        name: [meter.bytes_read(all_queries[name]) for meter in meters] for name in all_queries
    }
    for name in HOURLY:
        add(
            f"one hour ÷ all time, {name}, worst of {len(needles.hours_ms)}",
            Target(0.05, PERCENT),
            (
                max(meter.bytes_read(all_queries[name], hour) for hour in needles.hours_ms) / read
                for meter, read in zip(meters, whole[name], strict=True)
            ),
        )
    add("most round trips", Target(6, "{:.0f}"), (meter.most_round_trips for meter in meters))
    return rows


def report(rows: list[list[str]], hosts: Sequence[Host]) -> None:
    section("Reads", ["bytes read", *(host.name for host in hosts), "target"], rows)


def _selective(needles: Needles) -> list[tuple[str, float, list[Query]]]:
    """Searches that should read little, and the most that each may read of the stored bytes."""
    # Every offset that leaves out both ends of the id gets its turn.
    starts = range(1, ID_LENGTH - PIECE_LENGTH)
    pieces = [slice(start, start + PIECE_LENGTH) for start in starts]
    middles = [
        trace("piece", trace_id, pieces[number % len(pieces)])
        for number, trace_id in enumerate(needles.present_ids)
    ]
    return [
        ("an absent id", 0.01, [trace("id", trace_id) for trace_id in needles.absent_ids]),
        ("a present id", 0.05, [trace("id", trace_id) for trace_id in needles.present_ids]),
        (f"{PIECE_LENGTH} bytes from its middle", 0.05, middles),
        ("groupBy on a small field", 0.25, [group_by(field) for field in SMALL_FIELDS]),
    ]
