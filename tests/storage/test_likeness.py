import json
from contextlib import closing
from dataclasses import replace
from datetime import UTC

import pytest

from lensflow.core.errors import ConfigError
from lensflow.storage import visits
from lensflow.storage.database import Database, Transaction
from lensflow.storage.ledger import Consumer
from lensflow.storage.search import EVENT_FILTERS, Query
from lensflow.storage.store import SiteStore
from lensflow.system.metrics import OutputMetrics
from support.events import stored_event

RED, REDDISH, BLUE = bytes([250, 0, 9]), bytes([200, 90, 9]), bytes([0, 250, 9])
VISITS = {
    "asked": (RED, {"plate": "AB12"}),
    "blue": (BLUE, {}),
    "reddish": (REDDISH, {"camera": "yard", "label": "truck", "colour": "red"}),
    "twin": (RED, {}),
    "other_plate": (RED, {"plate": "XY99"}),
    "at_night": (b"", {"plate": "AB12"}),
    "cat": (RED, {"label": "cat"}),
}


@pytest.fixture
def database(tmp_path):
    with closing(Database(tmp_path / "1.sqlite")) as opened:
        for n, (name, (looks, fields)) in enumerate(VISITS.items(), 1):
            event = stored_event(name, object_id=name, label="car", time=1e9 + n).to_dict() | fields
            opened.commit(
                Transaction([(n, event, ())], stored=n, signatures={n: looks} if looks else {})
            )
        yield opened


def like(database, subject, **typed):
    query = Query.read(typed, EVENT_FILTERS, UTC)
    found = database.read(lambda db: visits.like(db, subject, query, 10))
    return {each["event"]["object_id"]: each["likeness"] for each in found}


def test_the_same_plate_comes_first_and_another_never(database):
    ranked = [("at_night", 1), ("twin", 0.99), ("reddish", 0.912), ("blue", 0.001)]
    assert list(like(database, "asked").items()) == ranked
    assert like(database, "at_night") == {"asked": 1}
    assert like(database, "cat") == {}
    with pytest.raises(ConfigError, match="There is no visit 'gone'"):
        like(database, "gone")


def test_filters_and_words_narrow_it(database):
    assert [*like(database, "asked", camera="yard")] == ["reddish"]
    assert [*like(database, "asked", q="red")] == ["reddish"]
    assert [*like(database, "asked", before="2001-09-09T01:46:43Z")] == ["blue"]


def test_signatures_outlast_a_repair_and_expire_with_their_events(database):
    database.repair(Exception("for a test"))
    database.expire(3)
    assert [*like(database, "twin")] == ["other_plate", "reddish"]
    database.expire(9)
    assert database.read(lambda db: db.execute("SELECT * FROM signatures").fetchall()) == []


async def test_the_store_keeps_a_signature_and_gives_it_to_no_consumer(tmp_path):
    store = SiteStore(tmp_path, None, [Consumer("mqtt", True)], OutputMetrics("outbox"))
    await store.open()
    plain = [stored_event(name, object_id=name) for name in "ab"]
    store.append([replace(e, subject=replace(e.subject, signature=RED)) for e in plain])
    sent = [json.loads(text) for _, text in await store.waiting("mqtt", 9)]
    found = await store.read(lambda db: visits.like(db, "a", Query(), 9))
    await store.close()
    assert sent == [event.to_dict() for event in plain]
    assert [each["event"]["id"] for each in found] == ["b"]
