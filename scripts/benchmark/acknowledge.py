"""How long a shipper waits for its 200."""

from itertools import islice
from statistics import median, quantiles

from benchmark.engine import say
from benchmark.report import Target, section
from benchmark.trial import Trial

BATCH_EVENTS = 100
BATCHES = 300
MEDIAN_MS = Target(20, "{:.1f}")


def run(trial: Trial) -> None:
    edge = trial.empty_edge.at("batches")
    say("Timing acknowledgements")
    with trial.logs.open("rb") as lines:
        batches = [b"".join(islice(lines, BATCH_EVENTS)) for _ in range(BATCHES)]
    waits = [edge.send_whole(batch) * 1000 for batch in batches if batch]
    empty = [edge.empty_request() * 1000 for _ in waits]
    rows = [
        [
            f"a batch of {BATCH_EVENTS} events",
            MEDIAN_MS.judge(median(waits)),
            _tail(waits),
            str(MEDIAN_MS),
        ],
        ["an empty request", f"{median(empty):.1f}", _tail(empty), ""],
    ]
    section(
        "Acknowledgement",
        ["milliseconds", "median", "99th percentile", "target"],
        rows,
        "One sender, each batch with an Idempotency-Key. Flushes run meanwhile, on the same core.",
    )


def _tail(times: list[float]) -> str:
    return f"{quantiles(times, n=100)[-1]:.1f}"
