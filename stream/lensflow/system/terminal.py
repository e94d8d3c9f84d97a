"""Terminal output: plain tables, and the one console that logs and live displays share."""

from collections.abc import Iterable, Sequence

from rich.console import Console

# Standard output is kept for results. Users' text is never read as markup.
console = Console(stderr=True, markup=False, emoji=False, highlight=False)


def print_table(rows: Iterable[Sequence[str]]) -> None:
    """Plain columns that are never wrapped or cut, so that they can be piped."""
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(
            "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        )
