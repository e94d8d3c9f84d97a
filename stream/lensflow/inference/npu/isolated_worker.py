"""Run as a program: answers an IsolatedEngine, in pickles on standard input and output."""

from __future__ import annotations

import os
import pickle
import pkgutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Protocol

from lensflow.core.errors import InferenceError, LensflowError, describe
from lensflow.inference.engine import Tensor


class Session(Protocol):
    """One model loaded in a vendor's runtime. It is made from a path, a Contract and a Target."""

    precision: str

    def run(self, tensors: Sequence[Tensor]) -> list[Tensor]: ...

    def close(self) -> None: ...

    @staticmethod
    def shut_down() -> None:
        """Ends all use of the device in this process."""


class _Worker:
    """Holds the process's sessions by number. Each request names one of its methods."""

    def __init__(self) -> None:
        self._sessions: dict[int, Session] = {}
        self._kinds: set[Any] = set()

    def load(self, number: int, kind: str, *arguments: Any) -> str:
        self._kinds.add(make := pkgutil.resolve_name(kind))
        self._sessions[number] = make(*arguments)
        return self._sessions[number].precision

    def run(self, number: int, tensors: Sequence[Tensor]) -> list[Tensor]:
        return self._sessions[number].run(tensors)

    def free(self, number: int) -> None:
        with suppress(Exception):
            self._sessions.pop(number).close()

    def leave(self) -> None:
        for number in list(self._sessions):
            self.free(number)
        for kind in self._kinds:
            with suppress(Exception):
                kind.shut_down()


def main() -> None:
    answers, worker = os.fdopen(os.dup(1), "wb"), _Worker()
    os.dup2(2, 1)  # the vendors' libraries print
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            verb, *arguments = pickle.load(sys.stdin.buffer)
            try:
                answer = getattr(worker, verb)(*arguments)
            except Exception as error:
                answer = (
                    error if isinstance(error, LensflowError) else InferenceError(describe(error))
                )
            pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()
    worker.leave()


if __name__ == "__main__":
    main()
