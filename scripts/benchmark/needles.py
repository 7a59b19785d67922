"""Picks what to search for, by the same rules from any logs. The seed settles each free choice.

Kerf gets text without being told where it is, and a peer searches one column. So a needle must
occur in that column and nowhere else, or the two would be asked different questions.
"""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from benchmark import grep
from benchmark.clickhouse import ClickHouse
from benchmark.duck import DuckDB
from benchmark.engine import BenchError
from benchmark.schema import Column, Dataset, Type

SAMPLE_EVENTS = 2000
MOST_TRIES = 100
# Two or three words, less a letter at each end.
ACROSS_WORDS = re.compile(r"[a-z]([a-z]{2,}[ /-](?:[a-z0-9]+[ /-])?[a-z]{2,})[a-z]", re.I)
SHORTEST_SUBSTRING = 10
BEFORE_NUMBER = re.compile(r'\b([a-z]{3,}[ =:/"@-]{1,3})[0-9]{2,}\b', re.I)
FILTERED_SHARE = 0.001
FEWEST_FILTERED = 200
MOST_BUCKETS = 200
SPANS_SECONDS = (1, 5, 30, 300, 3600, 6 * 3600, 24 * 3600)


@dataclass(frozen=True)
class Needles:
    present_id: str
    absent_id: str
    rare_word: str
    substring: str
    regex: str
    filters: tuple[str, str]
    bound: str
    span_seconds: int


class Picker:
    def __init__(self, dataset: Dataset, logs: Path, reference: DuckDB, seed: int) -> None:
        """`logs` has an event on each line."""
        self._dataset = dataset
        self._roles = dataset.roles
        self._logs = logs
        self._reference = reference
        self._seed = seed
        self._events = reference.count()

    def pick(self, clickhouse: ClickHouse) -> Needles:
        texts = self._sample(self._dataset[self._roles.text])
        return Needles(
            present_id=self.present_id(),
            absent_id=self._first(
                "absent id", self.unseen_ids(), lambda text: not grep.count(self._logs, "-F", text)
            ),
            rare_word=self._rare_word(clickhouse),
            substring=self._substring(texts),
            regex=self._regex(texts),
            filters=self._filters(),
            bound=self._bound(),
            span_seconds=self._span_seconds(),
        )

    def ids(self) -> list[str]:
        """The ids of events taken at random."""
        return self._sample(self._dataset[self._roles.id])

    def present_id(self) -> str:
        """Any id that is in no other column and within no other id. Each is as likely."""
        column = self._dataset[self._roles.id]
        return self._first(
            "id",
            self._shuffled(self.ids()),
            lambda text: self._only_where(
                f"{column.name} = {DuckDB.literal(column, text)}", "-F", text
            ),
        )

    def unseen_ids(self) -> list[str]:
        """Real ids with other numbers of the same lengths. An address remains one."""
        rng = random.Random(f"absent {self._seed}")

        def altered(digits: re.Match[str]) -> str:
            least = 10 ** (len(digits[0]) - 1)
            return str(rng.randrange(least, 256 if least == 100 else least * 10))

        return [re.sub("[0-9]+", altered, text) for text in self.ids()]

    def _rare_word(self, clickhouse: ClickHouse) -> str:
        """The rarest word of eight letters or more that is in no longer word, and is no hex id."""
        candidates = clickhouse.run(f"""
            SELECT arrayJoin(arrayDistinct(arrayFilter(
                token -> length(token) >= 8, tokens({self._roles.text})))) AS token, count() AS uses
            FROM logs WHERE match(token, '^[a-z]*[g-z][a-z]*$')
            GROUP BY token ORDER BY uses, token LIMIT {MOST_TRIES}
        """)[1]
        uses = {str(row["token"]): row["uses"] for row in candidates}
        return self._first(
            "rare word", uses, lambda word: grep.count(self._logs, "-F", word) == uses[word]
        )

    def _substring(self, texts: list[str]) -> str:
        """Any piece that starts and ends inside words. Each is as likely, however common it is."""
        pieces = {piece for text in texts for piece in ACROSS_WORDS.findall(text)}
        # A sample shows most of those that are elsewhere too, and spares a scan for each.
        others = (
            it
            for it in self._dataset.columns
            if it.type is Type.TEXT and it.name != self._roles.text
        )
        elsewhere = "\n".join(text for column in others for text in self._sample(column))
        return self._first(
            "substring",
            self._shuffled(
                it for it in pieces if len(it) >= SHORTEST_SUBSTRING and it not in elsewhere
            ),
            lambda piece: self._only_where(
                f"contains({self._roles.text}, '{piece}')", "-F", "-i", piece
            ),
        )

    def _regex(self, texts: list[str]) -> str:
        """The word that most often comes before a number, and then two digits or more."""
        column = self._dataset[self._roles.text]
        words = Counter(word for text in texts for word in BEFORE_NUMBER.findall(text))
        return self._first(
            "regex",
            (f"{word}[0-9]{{2,}}" for word, _ in words.most_common()),
            lambda regex: (
                column.field is not None
                or self._only_where(f"regexp_matches({column.name}, '{regex}')", regex)
            ),
        )

    def _filters(self) -> tuple[str, str]:
        """The pair of values that comes nearest to keeping one event in a thousand."""
        first, second = (self._dataset[name] for name in self._roles.filters)
        wanted = max(self._events * FILTERED_SHARE, FEWEST_FILTERED)
        row = self._reference.rows(f"""
            SELECT {first.name} AS a, {second.name} AS b FROM logs
            WHERE {first.is_present} AND {second.is_present}
            GROUP BY a, b ORDER BY abs(ln(count(*) / {wanted})), a::TEXT, b::TEXT LIMIT 1
        """)[0]
        return str(row["a"]), str(row["b"])

    def _bound(self) -> str:
        """The 99th percentile, rounded down to a whole number that every type holds exactly."""
        bound = f"floor(quantile_disc({self._roles.number}, 0.99))::BIGINT"
        return str(self._reference.rows(f"SELECT greatest({bound}, 1) AS n FROM logs")[0]["n"])

    def _span_seconds(self) -> int:
        """The shortest round span that makes a chart of at most 200 buckets."""
        whole = "SELECT epoch(max(timestamp)) - epoch(min(timestamp)) AS seconds FROM logs"
        least = self._reference.rows(whole)[0]["seconds"] / MOST_BUCKETS
        return next((span for span in SPANS_SECONDS if span >= least), SPANS_SECONDS[-1])

    def _sample(self, column: Column) -> list[str]:
        """A column's values in some events, as the logs spell them."""
        spelled = {
            Type.HEX_128: f"replace({column.name}::TEXT, '-', '')",
            Type.HEX_64: f"printf('%016x', {column.name})",
        }.get(column.type, f"{column.name}::TEXT")
        rng = random.Random(f"sample {self._seed}")
        chosen = rng.sample(range(self._events), min(SAMPLE_EVENTS, self._events))
        rows = self._reference.rows(f"""
            SELECT {spelled} AS value FROM logs
            WHERE rowid IN {tuple(chosen)} AND {column.is_present} ORDER BY value
        """)
        values = [str(row["value"]) for row in rows]
        rng.shuffle(values)
        return values

    def _shuffled(self, candidates: Iterable[str]) -> list[str]:
        distinct = sorted(set(candidates))
        random.Random(f"needles {self._seed}").shuffle(distinct)
        return distinct

    def _only_where(self, condition: str, *pattern: str) -> bool:
        return grep.count(self._logs, *pattern) == self._reference.count(condition)

    def _first(self, what: str, candidates: Iterable[str], fits: Callable[[str], bool]) -> str:
        for candidate in filter(fits, islice(candidates, MOST_TRIES)):
            return candidate
        raise BenchError(f"the {self._dataset.name} logs hold no {what} to search for")
