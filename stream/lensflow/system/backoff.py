"""How long to wait before trying a connection again."""

from __future__ import annotations

import random

from lensflow.system.tunables import tunables

_FIRST_SECONDS = 0.5


class Backoff:
    """Doubling waits, with jitter so that cameras which failed together do not return together."""

    def __init__(
        self, longest: float | None = None, *, first: float | None = None, jitter: float = 0.5
    ) -> None:
        """Times are in seconds. `jitter` is the largest share by which a wait is shortened."""
        self._first = self._ceiling = first or _FIRST_SECONDS
        self._longest, self._jitter = longest or tunables().longest_retry, jitter

    def next_wait(self) -> float:
        wait = self._ceiling * random.uniform(1 - self._jitter, 1)
        self._ceiling = min(2 * self._ceiling, self._longest)
        return wait

    def reset(self) -> None:
        self._ceiling = self._first
