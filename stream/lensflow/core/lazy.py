"""A value that is made on first use."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Lazy(Generic[T]):
    """Calls `make` once, whichever threads ask, and then lets go of all that it held."""

    __slots__ = ("_lock", "_make", "_value")
    _value: T

    def __init__(self, make: Callable[[], T]) -> None:
        self._make: Callable[[], T] | None = make
        self._lock = threading.Lock()

    def __call__(self) -> T:
        with self._lock:
            if self._make is not None:
                self._value = self._make()
                self._make = None
        return self._value

    @property
    def is_made(self) -> bool:
        return self._make is None

    def __reduce__(self) -> tuple[Any, ...]:
        """It is pickled as its value."""
        return constant, (self(),)


def constant(value: T) -> Lazy[T]:
    return Lazy(lambda: value)
