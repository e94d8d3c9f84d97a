"""How long to wait before trying a connection again."""

from __future__ import annotations

import random

_FIRST_SECONDS = 0.5
_LONGEST_SECONDS = 4.0


class Backoff:
    """Doubling waits, with jitter so that cameras which failed together do not return together."""

    def __init__(self, longest: float | None = None) -> None:
        self._ceiling, self._longest = _FIRST_SECONDS, longest or _LONGEST_SECONDS

    def next_wait(self) -> float:
        wait = self._ceiling * random.uniform(0.5, 1)
        self._ceiling = min(2 * self._ceiling, self._longest)
        return wait

    def reset(self) -> None:
        self._ceiling = _FIRST_SECONDS
