"""From measured use to dollars a month. Everything in this file is a model; see docs/cost.md."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from benchmark import metered, prices, usage
from benchmark.prices import PRICES, Usage
from benchmark.report import section
from benchmark.trial import Trial
from benchmark.usage import DAY_SECONDS, Replay, Traffic

GB, TB = 1e9, 1e12
TRAFFIC = (
    Traffic("1 GB a day", GB, request_bytes=12_000, repositories=1, replayed_seconds=240),
    Traffic("100 GB a day", 100 * GB, request_bytes=120_000, repositories=1, replayed_seconds=60),
    Traffic("10 TB a day", 10 * TB, request_bytes=5_000_000, repositories=12, replayed_seconds=20),
)
DAYS = 30
"""Of a month, and of retention."""
MONTH_SECONDS = DAYS * DAY_SECONDS
SEARCHES_A_DAY = 1000
SEARCHED_SECONDS = 3600
MOST_SEARCHED_BYTES = 10 * GB
MEASURED = {
    "requests": ("Worker requests", 1),
    "object_requests": ("Durable Object requests", 1),
    "rows_written": ("rows written", 1),
    "writes": ("R2 writes and listings", 1),
    "reads": ("R2 reads", 1),
    "bytes_written": ("MB written", 1e6),
    "bytes_read": ("MB read", 1e6),
    "cpu_ms": ("CPU, ms", 1),
}


@dataclass(frozen=True)
class Month:
    writing: Usage
    keeping: Usage
    searching: Usage

    @property
    def whole(self) -> Usage:
        return _sum([self.writing, self.keeping, self.searching])


def run(trial: Trial) -> None:
    source = trial.cli
    replays = []
    with metered.serve(trial.kerf, trial.scratch / "cost") as edge:
        # A tick goes through every repository, so the smallest traffic must have the bucket alone.
        for number, traffic in enumerate(TRAFFIC):
            replays.append(usage.replay(edge.at(f"traffic-{number}"), trial.logs, traffic))
        search = usage.search(edge.copy_of(source), trial)
    searched_bytes = trial.logs.stat().st_size
    _report_use(replays, search, searched_bytes)
    _report_dollars(
        [
            _month(traffic, replay, search, searched_bytes)
            for traffic, replay in zip(TRAFFIC, replays, strict=True)
        ]
    )


def _month(traffic: Traffic, replay: Replay, search: Usage, searched_bytes: int) -> Month:
    replays = traffic.bytes_a_day * DAYS / replay.raw_bytes
    ingest, maintenance = _times(replay.ingest, replays), _times(replay.maintenance, replays)
    # A Compactor is billed for its time, waits included, and not for its CPU.
    waits_ms = (maintenance["reads"] + maintenance["writes"]) * metered.BUCKET_DELAY_MS
    compactors = (maintenance.pop("cpu_ms") + waits_ms) / 1000
    always = traffic.repositories * MONTH_SECONDS
    unmeasured = {
        # A Digest is taken never to rest.
        "object_seconds": always + min(compactors, always),
        # Each request's receipt is deleted a day later.
        "rows_written": ingest["requests"],
    }
    covered = min(traffic.bytes_a_day * SEARCHED_SECONDS / DAY_SECONDS, MOST_SEARCHED_BYTES)
    searches = SEARCHES_A_DAY * DAYS
    # A search of less than was measured is charged in full.
    scanning = {key: search[key] * max(1, covered / searched_bytes) for key in ("reads", "cpu_ms")}
    return Month(
        writing=_sum([ingest, maintenance, unmeasured]),
        keeping={"stored_gb": replay.stored_bytes * replays / GB},
        searching=_times({**search, **scanning}, searches),
    )


def _times(amounts: Usage, factor: float) -> dict[str, float]:
    return {key: amount * factor for key, amount in amounts.items()}


def _sum(parts: Iterable[Usage]) -> Usage:
    total = defaultdict[str, float](float)
    for part in parts:
        for key, amount in part.items():
            total[key] += amount
    return total


def _report_use(replays: list[Replay], search: Usage, searched_bytes: int) -> None:
    each_gb = [_times(_sum([it.ingest, it.maintenance]), GB / it.raw_bytes) for it in replays]
    section(
        "Measured use",
        ["", *(f"a GB, at {traffic.title}" for traffic in TRAFFIC), "a search"],
        [
            [
                "MB measured",
                *(f"{it.raw_bytes / 1e6:,.0f}" for it in replays),
                f"{searched_bytes / 1e6:,.0f}",
            ],
            *(
                [
                    title,
                    *(f"{used[key] / unit:,.0f}" for used in each_gb),
                    f"{search[key] / unit:,.1f}",
                ]
                for key, (title, unit) in MEASURED.items()
            ),
            ["raw ÷ stored", *(f"{it.raw_bytes / it.stored_bytes:.1f}" for it in replays), ""],
        ],
        "A GB is ingested and compacted. A search is the mean of the twelve.",
    )


def _report_dollars(months: list[Month]) -> None:
    def row(title: str, amounts: Iterable[float]) -> list[str]:
        return [title, *(f"{amount:,.2f}" for amount in amounts)]

    def a_terabyte(parts: Iterable[Usage]) -> list[float]:
        terabytes = (traffic.bytes_a_day * DAYS / TB for traffic in TRAFFIC)
        return [prices.dollars(part) / size for part, size in zip(parts, terabytes, strict=True)]

    section(
        "Modelled cost",
        ["dollars a month", *(traffic.title for traffic in TRAFFIC)],
        [
            *(
                row(price.title, (price.dollars * month.whole[key] for month in months))
                for key, price in PRICES.items()
            ),
            row("all of these", (prices.dollars(month.whole) for month in months)),
            row("of which searches", (prices.dollars(month.searching) for month in months)),
            row(
                "**the bill**, with the plan and its allowances",
                (prices.bill(it.whole) for it in months),
            ),
            row("for each TB ingested", a_terabyte(month.writing for month in months)),
            row("for each TB kept a month", a_terabyte(month.keeping for month in months)),
        ],
        f"At list prices, with {DAYS} days kept and {SEARCHES_A_DAY:,} searches a day.",
    )
