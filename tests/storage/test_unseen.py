"""Which visits nobody has seen, and the marks of a timeline."""

import time
from contextlib import closing
from datetime import UTC
from functools import partial

import pytest

from lensflow.storage import search, seeing
from lensflow.storage.database import MIGRATIONS, Database, Transaction, connect
from lensflow.storage.identity import SiteIdentity
from lensflow.storage.search import EVENT_FILTERS, Query
from lensflow.storage.seeing import mark_seen
from lensflow.storage.store import SiteStore
from lensflow.storage.visits import count_unseen, marks, visits
from lensflow.system.metrics import OutputMetrics
from support.events import stored_event


def event(visit, kind="new", **more):
    return stored_event(f"{visit}{time.time_ns()}", kind, visit, time=time.time(), **more)


def query(**typed):
    return Query.read(typed, EVENT_FILTERS, UTC)


def unseen_in(db, **typed):
    """Their ids, on which the list of them, the flags in the whole list and the count agree."""
    asked = query(**typed)
    only = Query(filters=asked.filters, expression=asked.expression, unseen=True)
    listed = sorted(each["event"]["object_id"] for each in visits(db, only, 200))
    flagged = [each["event"]["object_id"] for each in visits(db, asked, 200) if not each["seen"]]
    assert listed == sorted(flagged) and count_unseen(db, asked)["count"] == len(listed)
    return "".join(listed)


@pytest.fixture
async def store(tmp_path):
    identity = SiteIdentity(launch="/etc/home.yaml", whole_site=True, broker=None, port=8080)
    opened = SiteStore(tmp_path, identity, [], OutputMetrics("outbox"))
    await opened.open()
    yield opened
    await opened.close()


async def unseen(store, **typed):
    await store.flush()
    return await store.read(partial(unseen_in, **typed))


@pytest.mark.parametrize("few", [1, 99])
async def test_a_visit_is_unseen_until_it_is_marked_and_after_an_alert(store, few, monkeypatch):
    monkeypatch.setattr(search, "_FEW", few)
    store.append([event("a"), event("b", label="dog"), event("c", camera="gate")])
    assert await unseen(store) == "abc"
    await mark_seen(store, query(object_id="a"), store.last_sequence)
    store.append([event("a", "update"), event("b", "update", label="dog")])
    assert [await unseen(store, **each) for each in ({}, {"q": "cat"}, {"camera": "door"})] == [
        "bc",
        "c",
        "b",
    ]
    await mark_seen(store, query(q="dog"), store.last_sequence)
    store.append([event("a", "alert"), event("a", "end"), event("b", "end", label="dog")])
    assert (await unseen(store, type="new"), await unseen(store, type="end")) == ("ac", "a")


@pytest.mark.parametrize("typed", [{}, {"camera": "door"}])
async def test_marking_all_leaves_what_has_come_since_they_were_counted(store, typed, monkeypatch):
    monkeypatch.setattr(seeing, "_EVENTS_AT_ONCE", 2 if typed else 9)
    store.append([event(each) for each in "abcde"])
    await store.flush()
    through = (await store.read(partial(count_unseen, query=Query())))["through"]
    store.append([event("a", "end"), event("b", "alert"), event("f"), event("f", "end")])
    await store.flush()
    await mark_seen(store, query(**typed), through)
    assert await unseen(store) == "bf"


def test_they_outlast_a_repair_expire_with_their_events_and_are_none_after_an_upgrade(tmp_path):
    rows = [(n, event(f"v{n // 9}").to_dict(), ()) for n in range(1, 1000)]
    with closing(Database(tmp_path / "new.sqlite")) as database:
        database.commit(Transaction(rows, stored=0))
        database.repair(Exception("for a test"))
        counted = database.read(partial(count_unseen, query=Query()))
        assert counted == {"count": 99, "more": True, "through": 999}
        with closing(connect(tmp_path / "old.sqlite")) as old:
            old.executescript(f"{''.join(MIGRATIONS[:5])} PRAGMA user_version = 5;")
            old.execute("ATTACH ? AS new", [str(tmp_path / "new.sqlite")])
            old.executescript("INSERT INTO kinds SELECT * FROM new.kinds")
            old.executescript("INSERT INTO events SELECT * FROM new.events")
        database.expire(1)
        assert not database.read(lambda db: db.execute("SELECT * FROM unseen").fetchall())
    with closing(Database(tmp_path / "old.sqlite")) as database:
        later = [event("v1", "end"), event("x")]
        database.commit(Transaction([(n, e.to_dict(), ()) for n, e in enumerate(later, 1000)]))
        assert database.read(unseen_in) == "x"
    assert (tmp_path / "new.sqlite").read_bytes()[100] == 13  # a leaf: the schema fits one page


def test_a_busy_day_has_all_of_its_marks():
    arrivals = [stored_event(str(n), "new", str(n), time=1e9 + n) for n in range(5010)]
    with closing(Database(None)) as database:
        database.commit(Transaction([(n, e.to_dict(), ()) for n, e in enumerate(arrivals, 1)]))
        found = database.read(partial(marks, query=query(camera="door")))
    assert found == {"new": [1e9 + n for n in range(5010)], "alert": []}
