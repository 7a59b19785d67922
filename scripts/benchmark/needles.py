"""Picks what to search for from the generated logs. The seed decides."""

import json
import random
import re
from dataclasses import dataclass
from pathlib import Path

from benchmark.duck import DuckDB
from benchmark.engine import BenchError

ID_COUNT = 60
HOUR_MS = 3_600_000


@dataclass(frozen=True)
class Needles:
    present_ids: list[str]
    absent_ids: list[str]
    rare_word: str
    substring: str
    hours_ms: list[range]


def pick(logs: Path, reference: DuckDB, seed: int) -> Needles:
    rng = random.Random(f"needles {seed}")
    return Needles(
        present_ids=[_any_trace_id(logs, rng) for _ in range(ID_COUNT)],
        absent_ids=[rng.randbytes(16).hex() for _ in range(ID_COUNT)],
        rare_word=_rare_word(reference),
        substring=_substring(reference, rng),
        hours_ms=_hours(reference),
    )


def _any_trace_id(logs: Path, rng: random.Random) -> str:
    longest_line_bytes = 1000
    with logs.open("rb") as file:
        file.seek(rng.randrange(logs.stat().st_size - 2 * longest_line_bytes))
        file.readline()
        return str(json.loads(file.readline())["trace_id"])


def _rare_word(reference: DuckDB) -> str:
    """The rarest word of the errors that occurs nowhere else, not even inside another word.

    Only then do a search for a token and one for a substring ask the same question. A piece of a
    hex id is no word.
    """
    candidates = reference.rows("""
        SELECT word, count(*) AS uses FROM (
            SELECT unnest(string_split_regex(message, '[^a-z0-9]+')) AS word
            FROM logs WHERE level = 'ERROR'
        ) WHERE word SIMILAR TO '[a-z]{8,}' AND word NOT SIMILAR TO '[a-f]+'
        GROUP BY word ORDER BY uses, word
    """)
    for candidate in candidates:
        everywhere = f"SELECT count(*) AS uses FROM logs WHERE message LIKE '%{candidate['word']}%'"
        if reference.rows(everywhere)[0]["uses"] == candidate["uses"]:
            return str(candidate["word"])
    raise BenchError("the logs hold no rare word; ask for more --bytes")


def _substring(reference: DuckDB, rng: random.Random) -> str:
    """A piece of a warning that starts and ends inside words."""
    warnings = reference.rows("SELECT message FROM logs WHERE level = 'WARN' LIMIT 1000")
    three_words = re.compile(r"[a-z]{2}([a-z]{3,} [a-z]+ [a-z]{3,})[a-z]{2}")
    pieces = [str(piece) for row in warnings for piece in three_words.findall(row["message"])]
    return rng.choice(pieces)


def _hours(reference: DuckDB) -> list[range]:
    """The busiest hour, and six others that fall on different days and times of day."""
    hours = reference.rows(f"""
        SELECT epoch_ms(timestamp) // {HOUR_MS} * {HOUR_MS} AS start, count(*) AS events
        FROM logs GROUP BY start ORDER BY start
    """)
    chosen = [max(hours, key=lambda hour: hour["events"]), *hours[1::29]]
    return [range(hour["start"], hour["start"] + HOUR_MS) for hour in chosen]
