"""Rate-limits failed logins, since cameras lock an account or an address after five to seven."""

from __future__ import annotations

import math
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from weakref import WeakSet, WeakValueDictionary

from lensflow.core.errors import LoginError, SuspectedLoginError
from lensflow.system.address import Address
from lensflow.system.backoff import Backoff
from lensflow.system.tunables import tunables

_TRIES = 3
_LONGEST_PAUSE_SECONDS = 1800.0
_SUSPECTED_SHARE = 0.1  # of the pause, where the stream may only be off
_PAUSED = "So that it does not lock the account, tries are minutes apart, or at a reload."

_PASSWORD_IN_QUERY = re.compile(r"(?i)(pass|pwd)\w*=[^&]*")

_changed = threading.Condition()


@dataclass(eq=False)
class _LoginFailures:
    """Counts consecutive failed logins, of one stream or of all that share an account."""

    count: int = 0
    cause: str = ""
    paused_until: float = -math.inf
    trying: int = 0  # streams
    connected: int = 0
    pauses: Backoff = field(
        default_factory=lambda: Backoff(
            _LONGEST_PAUSE_SECONDS, first=tunables().login_pause, jitter=0
        )
    )

    def add(self, error: LoginError) -> None:
        self.count, self.cause = self.count + 1, str(error)
        if self.count >= _TRIES:
            pause = self.pauses.next_wait()
            if isinstance(error, SuspectedLoginError):
                pause *= _SUSPECTED_SHARE
            self.paused_until = time.monotonic() + pause

    def clear(self) -> None:
        self.count, self.paused_until = 0, -math.inf
        self.pauses.reset()

    def check(self) -> None:
        if time.monotonic() < self.paused_until:
            raise LoginError(f"{self.cause} {_PAUSED}")


_accounts: WeakValueDictionary[object, _LoginFailures] = WeakValueDictionary()
_all_failures: WeakSet[_LoginFailures] = WeakSet()


def has_login(address: Address) -> bool:
    return bool(address.username or address.password or _PASSWORD_IN_QUERY.search(address.path))


def retry_logins() -> None:
    """Give each paused login in this process one more try."""
    with _changed:
        for refusals in _all_failures:
            refusals.paused_until = -math.inf


class Login:
    """One stream's login. The channels of a recorder share their account's few tries.

    While any of them is connected the account is known to be good, and a refusal counts only
    against the stream that got it.
    """

    def __init__(self, address: Address) -> None:
        self._sends_one = has_login(address)
        self._has_worked = False
        in_query = _PASSWORD_IN_QUERY.search(address.path)
        key = address.server, address.username, address.password, in_query and in_query[0]
        with _changed:
            self._own, self._account = _LoginFailures(), _accounts.setdefault(key, _LoginFailures())
            _all_failures.update((self._own, self._account))

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Count the block, which opens the stream, as one login attempt.

        During a pause it raises LoginError at once.
        """
        account = self._account
        if not self._sends_one:
            yield
            return
        with _changed:
            _changed.wait_for(
                lambda: account.connected or account.trying < max(_TRIES - account.count, 1)
            )
            self._own.check()
            if not account.connected:
                account.check()
            account.trying += 1
        try:
            yield
        except LoginError as error:
            with _changed:
                suspected = isinstance(error, SuspectedLoginError)
                if not (suspected and (self._has_worked or account.connected)):
                    self._own.add(error)
                    if not account.connected:
                        account.add(error)
            raise
        else:
            with _changed:
                self._has_worked = True
                self._own.clear()
                account.clear()
        finally:
            with _changed:
                account.trying -= 1
                _changed.notify_all()

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Mark the account as known to be good while the block runs."""
        with _changed:
            self._account.connected += 1
            _changed.notify_all()
        try:
            yield
        finally:
            with _changed:
                self._account.connected -= 1
