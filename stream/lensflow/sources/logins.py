"""Rations failed logins, since cameras lock an account or an address after five to seven."""

from __future__ import annotations

import math
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from weakref import WeakSet, WeakValueDictionary

from lensflow.core.address import Address
from lensflow.core.errors import LoginError

_TRIES = 3
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 300.0, 1800.0
_PAUSED = "So that it does not lock the account, tries are minutes apart, or at a reload."

_changed = threading.Condition()


@dataclass(eq=False)
class _Refusals:
    """In a row, of one stream or of all that share an account."""

    count: int = 0
    cause: str = ""
    paused_until: float = -math.inf
    trying: int = 0  # streams
    connected: int = 0

    def add(self, cause: str) -> None:
        self.count, self.cause = self.count + 1, cause
        if self.count >= _TRIES:
            pause = min(
                _FIRST_PAUSE_SECONDS * 2 ** min(self.count - _TRIES, 9), _LONGEST_PAUSE_SECONDS
            )
            self.paused_until = time.monotonic() + pause

    def clear(self) -> None:
        self.count, self.paused_until = 0, -math.inf

    def check(self) -> None:
        if time.monotonic() < self.paused_until:
            raise LoginError(f"{self.cause} {_PAUSED}")


_accounts: WeakValueDictionary[object, _Refusals] = WeakValueDictionary()
_everyone: WeakSet[_Refusals] = WeakSet()


def retry_logins() -> None:
    """Give each paused login in this process one more try."""
    with _changed:
        for refusals in _everyone:
            refusals.paused_until = -math.inf


class Login:
    """One stream's login. The channels of a recorder share their account's few tries.

    While any of them is connected the account is known to be good, and a refusal counts only
    against the stream that got it.
    """

    def __init__(self, address: Address) -> None:
        in_query = re.search(r"(?i)(pass|pwd)\w*=[^&]*", address.path)
        self._sends_one = bool(address.username or address.password or in_query)
        key = address.server, address.username, address.password, in_query and in_query[0]
        with _changed:
            self._own, self._account = _Refusals(), _accounts.setdefault(key, _Refusals())
            _everyone.update((self._own, self._account))

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Open the stream inside this. During a pause it raises LoginError at once."""
        account = self._account
        if not self._sends_one:
            yield
            return
        with _changed:
            _changed.wait_for(
                lambda: account.connected or account.trying < max(_TRIES - account.count, 1)
            )
            self._own.check()
            account.check()
            account.trying += 1
        try:
            yield
        except LoginError as error:
            with _changed:
                self._own.add(str(error))
                if not account.connected:
                    account.add(str(error))
            raise
        else:
            with _changed:
                self._own.clear()
                account.clear()
        finally:
            with _changed:
                account.trying -= 1
                _changed.notify_all()

    @contextmanager
    def connected(self) -> Iterator[None]:
        with _changed:
            self._account.connected += 1
            _changed.notify_all()
        try:
            yield
        finally:
            with _changed:
                self._account.connected -= 1
