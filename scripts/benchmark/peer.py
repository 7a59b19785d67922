"""What ClickHouse and DuckDB have in common."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from inspect import getfile
from pathlib import Path

from benchmark.engine import Load, Rows, say
from benchmark.files import short_hash
from benchmark.schema import NUMBERS, Column, Dataset, Type


@dataclass(frozen=True)
class Spelling:
    """A type in one peer's SQL."""

    stored: str
    from_text: str = "{}"


class Peer(ABC):
    """The table `logs`, in a folder beside the file that it was loaded from."""

    name: str
    types: Mapping[Type, Spelling]

    def __init__(self, dataset: Dataset, logs: Path, afresh: bool) -> None:
        """Uses an earlier run's table unless `afresh`. `load` is then None."""
        self._dataset = dataset
        self._logs = logs
        self._folder = logs.with_suffix(f".{self.name.lower()}")
        self.load: Load | None = None
        form = short_hash(repr(dataset).encode() + Path(getfile(type(self))).read_bytes())
        finished = self._folder / f"loaded-{form}"
        if afresh or not finished.exists():
            say(f"Loading {dataset.name} logs: {self.name}")
            shutil.rmtree(self._folder, ignore_errors=True)
            self._folder.mkdir()
            self.load = self._load()
            finished.touch()

    @classmethod
    def literal(cls, column: Column, text: str) -> str:
        """One of a column's values, in SQL."""
        return (
            text if column.type in NUMBERS else cls.types[column.type].from_text.format(f"'{text}'")
        )

    def _value(self, column: Column) -> str:
        """SQL that makes a column from the input. A JSON reader has already made the numbers."""
        if self._dataset.lines is None and column.type in NUMBERS:
            return column.source
        return self.types[column.type].from_text.format(column.source)

    @abstractmethod
    def _load(self) -> Load:
        """The time ends once the events are stored. Tidying them, as by a merge, is not in it."""

    @abstractmethod
    def run(self, text: str) -> tuple[float, Rows]: ...
