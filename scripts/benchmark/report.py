"""Markdown tables, and figures held against their targets."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    """A bound on a figure. `style` is the `str.format` pattern for both."""

    bound: float
    style: str
    is_floor: bool = False

    def __str__(self) -> str:
        return f"{'≥' if self.is_floor else '≤'} {self.style.format(self.bound)}"

    def judge(self, figure: float) -> str:
        met = figure >= self.bound if self.is_floor else figure <= self.bound
        return self.style.format(figure) + ("" if met else " **missed**")


def section(title: str, head: Sequence[str], rows: Iterable[Sequence[str]], note: str = "") -> None:
    """Prints a table whose first column is names and whose others are numbers."""
    table = [head, *rows]
    widths = [max(4, *map(len, column)) for column in zip(*table, strict=True)]
    table.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    print(f"\n## {title}\n")
    for name, *numbers in table:
        cells = [name.ljust(widths[0]), *map(str.rjust, numbers, widths[1:])]
        print(f"| {' | '.join(cells)} |")
    print(f"\n{note}\n" if note else "", end="", flush=True)
