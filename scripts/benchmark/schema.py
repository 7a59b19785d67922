"""How a kind of log is described, once for both peers and for Kerf."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto


class Type(Enum):
    TIME = auto()
    LABEL = auto()
    """Text with few values."""
    TEXT = auto()
    ADDRESS = auto()
    """IPv4."""
    HEX_128 = auto()
    HEX_64 = auto()
    SMALL = auto()
    """A whole number below 65,536."""
    WHOLE = auto()
    HUNDREDTHS = auto()
    THOUSANDTHS = auto()


NUMBERS = (Type.SMALL, Type.WHOLE, Type.HUNDREDTHS, Type.THOUSANDTHS)


@dataclass(frozen=True)
class Column:
    """A peer's column, and how a query of Kerf's gets at the same value."""

    name: str
    """In SQL. A value that no peer stores has an expression here."""
    type: Type
    source: str = ""
    """The path of a JSON member, or SQL that cuts the value's text out of a line.

    That SQL must suit both peers, so each defines `text_before`, `text_after`, `text_between`,
    `word`, `iso_time`, `apache_time` and `epoch_time`.
    """
    field: str | None = None
    """Kerf's name for it, if it has one."""
    step: str = ""
    """What sets `field` during a search, where Kerf's ingest does not find it unaided."""
    optional: bool = False
    """ClickHouse keeps a missing value as empty text or zero, which scan faster than nulls."""

    @property
    def is_present(self) -> str:
        """A condition in SQL."""
        if not self.optional:
            return "true"
        return f"{self.name} > 0" if self.type in NUMBERS else f"{self.name} != ''"


@dataclass(frozen=True)
class Lines:
    """Text, which the peers read as `line`, or as `piece1` and so on if it has a separator."""

    separator: str = ""
    pieces: int = 1
    continuation: bytes = b""
    """A regex for the start of a line that belongs to the event before it."""

    @property
    def names(self) -> list[str]:
        return [f"piece{n + 1}" for n in range(self.pieces)] if self.separator else ["line"]


@dataclass(frozen=True)
class Roles:
    """The columns that the twelve queries ask about, by name."""

    id: str
    """Looked up, and counted distinctly. Both peers have an index on it."""
    text: str
    """Searched for words, substrings and a regex. ClickHouse has a text index on it."""
    filters: tuple[str, str]
    number: str
    """Compared with a bound."""
    measure: str
    """Has its percentile taken."""
    group: str
    series: str
    top: str


@dataclass(frozen=True)
class Dataset:
    name: str
    columns: tuple[Column, ...]
    """The first is `timestamp`."""
    roles: Roles
    lines: Lines | None = None
    """None for a JSON object on each line."""
    file: str | None = None
    """The archive of a real log. Without one, `name` is a kind that kerf-loggen makes."""
    computed: tuple[Column, ...] = ()
    """Values that every engine works out during a query."""

    def __getitem__(self, name: str) -> Column:
        return next(column for column in self.columns + self.computed if column.name == name)


def json_members(
    columns: Iterable[Column], read_as: Callable[[Type], str], nest: str
) -> Mapping[str, str]:
    """The SQL type of each member of an event. `nest` is the pattern for an inner object's."""
    members: dict[str, str] = {}
    objects: dict[str, list[str]] = {}
    for column in columns:
        outer, _, inner = column.source.partition(".")
        if inner:
            objects.setdefault(outer, []).append(f"{inner} {read_as(column.type)}")
        else:
            members[outer] = read_as(column.type)
    return members | {name: nest.format(", ".join(own)) for name, own in objects.items()}
