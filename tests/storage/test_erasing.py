"""A forgotten name leaves the store's events, its memory and the bytes of its files."""

import asyncio
import json
import sqlite3
from contextlib import asynccontextmanager, closing
from dataclasses import replace

import pytest

from lensflow.storage.erasing import Forgotten, erase_at_rest, request_erasure
from lensflow.storage.identity import SiteIdentity
from lensflow.storage.ledger import Consumer
from lensflow.storage.search import Query
from lensflow.storage.store import SiteStore
from lensflow.system.metrics import OutputMetrics
from support.events import stored_event
from support.needs import wait_for

HER = Forgotten(name="Zebedee", plates=("QX51ZZZ",))


@pytest.fixture
def store(tmp_path):
    @asynccontextmanager
    async def store(known=(), *, in_memory=False):
        identity = None if in_memory else SiteIdentity(launch="/etc/home.yaml", whole_site=True)
        metrics = OutputMetrics("outbox")
        opened = SiteStore(tmp_path, identity, [Consumer("hook", durable=True)], metrics)
        opened.is_known = lambda name: name in known
        await opened.open()
        try:
            yield opened
        finally:
            await opened.close()
        assert not metrics.failed

    return store


def event(id, type, who, name=None, plate=None, **details):
    made = stored_event(id, type, who, label="person")
    subject = replace(made.subject, name=name, plate=plate, signature=b"looks" + who.encode())
    return replace(made, subject=subject, details=details)


async def fill(store, name=HER.name):
    events = [
        event("1", "new", "her", name),
        event("2", "alert", "her", name, alert="door", message=f"{name} in porch"),
        event("3", "update", "her", amends={"alert": "door", "message": f"{name} in porch"}),
        event("4", "new", "her car", plate="QX51ZZZ"),
        event("5", "alert", "him", "Bob Ross", "AB12CDE", message="Bob Ross in porch"),
    ]
    # Each of these replaces her open object's row, and leaves the old one in free space.
    for each in [*events, *(event(f"u{n}", "update", "her", name, pad="x" * n) for n in range(60))]:
        await asyncio.wrap_future(store.append([each]))
    sequence, text = (await store.waiting("hook", 2))[1]
    store.set_aside("hook", sequence, text, "refused").result()


def traces_in(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return [
        (path.name, word)
        for path in files
        for word in (b"zebede", b"qx51zzz", b"looksher")
        if word in path.read_bytes().lower()
    ]


async def test_a_name_leaves_a_running_store_and_others_stay(store, tmp_path):
    async with store() as running:
        await fill(running)
        assert await asyncio.to_thread(running.eraser.erase, HER) == 64
        running.append([event("6", "end", "her", HER.name)]).result()  # from a camera that knew her
        waiting = [json.loads(text) for _, text in await running.waiting("hook", 99)]
        assert waiting[1]["message"] == waiting[2]["amends"]["message"] == "Person in porch"
        assert [waiting[4][key] for key in ("name", "plate")] == ["Bob Ross", "AB12CDE"]
        assert len(waiting) == 66
        [refused] = running.set_aside_for("hook").values()
        assert json.loads(refused["text"])["message"] == "Person in porch"
        for words, count in {"zebedee": 0, "QX51ZZZ": 0, "ross": 1, "person": 66}.items():
            assert len(await running.latest(Query.read({"q": words}, ["q"], None), 99)) == count
        # The late event has brought her looks again, as a stranger's.
        assert {word for _, word in traces_in(tmp_path)} <= {b"looksher"}


async def test_a_name_leaves_a_store_at_rest(store, tmp_path):
    async with store() as running:
        await fill(running)
        running.acknowledge("hook", 99).result()
    with closing(sqlite3.connect(running.path)) as db, db:  # as when they expire
        db.execute("PRAGMA secure_delete = OFF")
        db.execute("DELETE FROM events WHERE sequence > 20")
    assert traces_in(tmp_path)
    assert erase_at_rest(running.path, HER) == 19
    assert not traces_in(tmp_path)


async def test_a_request_is_obeyed_by_the_next_run(store, tmp_path):
    async with store() as running:
        await fill(running)
    request = request_erasure(running.path, HER)
    async with store():
        await asyncio.to_thread(wait_for, lambda: not request.exists())
    assert not traces_in(tmp_path)


async def test_events_go_on_while_the_file_is_written_anew(store):
    async with store() as running:
        await fill(running)
        with closing(sqlite3.connect(running.path)) as reader:
            reader.executescript("BEGIN; SELECT count(*) FROM events;")  # the erasure waits for it
            erased = asyncio.create_task(asyncio.to_thread(running.eraser.erase, HER))
            await asyncio.to_thread(wait_for, lambda: running._ledger.paused)
            await asyncio.wrap_future(running.append([event("meanwhile", "new", "stranger")]))
            assert json.loads((await running.waiting("hook", 99))[-1][1])["id"] == "meanwhile"
            assert not erased.done()
        await erased
        last = "SELECT object_id FROM events ORDER BY sequence DESC"
        assert await running.read(lambda db: db.execute(last).fetchone()) == ("stranger",)


@pytest.mark.parametrize("name", ["🐈", "Zoë (aunt)", "Bob", '100% "sure"'])
async def test_any_name_is_erased_and_can_be_taught_again(store, name):
    async with store(known := set(), in_memory=True) as running:
        await fill(running, name)
        await asyncio.to_thread(running.eraser.erase, Forgotten(name=name))
        known.add(name)
        running.append([event("again", "new", "later", name)]).result()
        events = await running.latest(Query(), 99)
        assert [each["name"] for each in events if "name" in each] == [name, "Bob Ross"]
        told = [each["message"] for each in events if "message" in each]
        assert told == ["Bob Ross in porch", "Person in porch"]
