"""Marks visits as seen, in steps so short that no event waits long for its turn to be stored."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from lensflow.storage import unseen
from lensflow.storage.search import Query, subjects
from lensflow.storage.store import SiteStore

_EVENTS_AT_ONCE = 1000


async def mark_seen(store: SiteStore, query: Query, through: int) -> None:
    """Those that match, unless they began or raised an alert after event `through`.

    Raises OutputError.
    """
    if query == Query() and store.last_sequence - through < _EVENTS_AT_ONCE:
        return await store.change(partial(unseen.remove_all, through=through))
    find = partial(subjects, query=replace(query, unseen=True), limit=_EVENTS_AT_ONCE)
    tried, offset = set[str](), 0
    while found := await store.read(partial(find, offset=offset)):
        if fresh := set(found) - tried:
            await store.change(partial(unseen.remove, subjects=fresh, through=through))
            tried |= fresh
        else:  # these stay unseen
            offset += len(found)
    return None
