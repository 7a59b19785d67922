"""Markdown tables, and figures held against their targets."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    """A bound on a figure. `style` is the `str.format` pattern for both."""

    bound: float
    style: str
    is_floor: bool = False
    aim: float | None = None

    def __str__(self) -> str:
        return f"{'≥' if self.is_floor else '≤'} {self.style.format(self.bound)}"

    def judge(self, figure: float) -> str:
        met = figure >= self.bound if self.is_floor else figure <= self.bound
        return self.style.format(figure) + ("" if met else " **missed**")


def floor(bound: float, aim: float) -> Target:
    """For a ratio that must reach `bound`."""
    return Target(bound, "{:.2f}", is_floor=True, aim=aim)


class Scorecard:
    """The figures that end the report."""

    def __init__(self) -> None:
        self._rows: list[list[str]] = []

    def add(self, title: str, figure: float, target: Target) -> None:
        aim = "" if target.aim is None else target.style.format(target.aim)
        self._rows.append([title, target.judge(figure), str(target), aim])

    def add_failure(self, title: str) -> None:
        self._rows.append([title, "**failed**", "", ""])

    def report(self) -> None:
        if self._rows:
            section("Targets", ["figure", "measured", "must reach", "aim"], self._rows)


def millis(seconds: float) -> str:
    return f"{seconds * 1000:.1f}"


def section(title: str, head: Sequence[str], rows: Iterable[Sequence[str]], note: str = "") -> None:
    """Prints a table whose first column is names and whose others are numbers."""
    table = [[cell.replace("|", r"\|") for cell in row] for row in (head, *rows)]
    widths = [max(4, *map(len, column)) for column in zip(*table, strict=True)]
    table.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    print(f"\n## {title}\n")
    for name, *numbers in table:
        cells = [name.ljust(widths[0]), *map(str.rjust, numbers, widths[1:])]
        print(f"| {' | '.join(cells)} |")
    print(f"\n{note}\n" if note else "", end="", flush=True)
