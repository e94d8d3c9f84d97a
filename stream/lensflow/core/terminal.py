"""The one console, so that log lines and live displays do not write over each other."""

from rich.console import Console

# Standard output is kept for results. Users' text is never read as markup.
console = Console(stderr=True, markup=False, emoji=False, highlight=False)
