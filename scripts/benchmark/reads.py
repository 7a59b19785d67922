"""How much a search reads. These figures are counts, so they are the same on any machine."""

from collections.abc import Iterable

from benchmark import answers
from benchmark.duck import DuckDB
from benchmark.engine import say
from benchmark.kerf import Host
from benchmark.queries import Query, group_by, lookup
from benchmark.report import Target, section
from benchmark.trial import Trial

ID_COUNT = 60
ID_LENGTH = 32
PIECE_LENGTH = 16
SMALL_FIELDS = ("level", "service", "region", "pod")
HOURLY = ("substring", "percentile", "histogram")
HOUR_MS = 3_600_000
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


def run(trial: Trial) -> None:
    hosts, reference, all_queries = trial.hosts, trial.duckdb, trial.queries
    stored = [trial.stored[host.name].compacted.stored_bytes for host in hosts]
    say("Counting reads")
    meters = [Meter(host, reference) for host in hosts]
    rows = []

    def add(title: str, target: Target, figures: Iterable[float]) -> None:
        rows.append([title, *map(target.judge, figures), str(target)])

    for title, share, queries in _selective(trial):
        worst = [max(map(meter.bytes_read, queries)) for meter in meters]
        add(
            f"{title} ÷ stored, worst of {len(queries)}",
            Target(share, PERCENT),
            (read / whole for read, whole in zip(worst, stored, strict=True)),
        )

    hours_ms = _hours(reference)
    whole = {
        name: [meter.bytes_read(all_queries[name]) for meter in meters] for name in all_queries
    }
    for name in HOURLY:
        add(
            f"one hour ÷ all time, {name}, worst of {len(hours_ms)}",
            Target(0.05, PERCENT),
            (
                max(meter.bytes_read(all_queries[name], hour) for hour in hours_ms) / read
                for meter, read in zip(meters, whole[name], strict=True)
            ),
        )
    add("most round trips", Target(6, "{:.0f}"), (meter.most_round_trips for meter in meters))
    section("Reads", ["bytes read", *(host.name for host in hosts), "target"], rows)


def _hours(reference: DuckDB) -> list[range]:
    """The busiest hour, and six others that fall on different days and times of day."""
    hours = reference.rows(f"""
        SELECT epoch_ms(timestamp) // {HOUR_MS} * {HOUR_MS} AS start, count(*) AS events
        FROM logs GROUP BY start ORDER BY start
    """)
    chosen = [max(hours, key=lambda hour: hour["events"]), *hours[1::29]]
    return [range(hour["start"], hour["start"] + HOUR_MS) for hour in chosen]


def _selective(trial: Trial) -> list[tuple[str, float, list[Query]]]:
    """Searches that should read little, and the most that each may read of the stored bytes."""
    dataset = trial.dataset
    present, absent = trial.picker.ids()[:ID_COUNT], trial.picker.unseen_ids()[:ID_COUNT]
    # Every offset that leaves out both ends of the id gets its turn.
    starts = range(1, ID_LENGTH - PIECE_LENGTH)
    pieces = [slice(start, start + PIECE_LENGTH) for start in starts]
    middles = [
        lookup(dataset, "piece", trace_id, pieces[number % len(pieces)])
        for number, trace_id in enumerate(present)
    ]
    return [
        ("an absent id", 0.01, [lookup(dataset, "id", trace_id) for trace_id in absent]),
        ("a present id", 0.05, [lookup(dataset, "id", trace_id) for trace_id in present]),
        (f"{PIECE_LENGTH} bytes from its middle", 0.05, middles),
        ("groupBy on a small field", 0.25, [group_by(dataset[field]) for field in SMALL_FIELDS]),
    ]
