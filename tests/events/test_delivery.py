import asyncio
import json
import time
from contextlib import asynccontextmanager
from datetime import UTC

import pytest

from lensflow.events.delivery import Delivery, NotTakenError
from lensflow.events.stale import StaleEvents
from lensflow.storage.identity import SiteIdentity
from lensflow.storage.ledger import Consumer
from lensflow.storage.store import SiteStore
from lensflow.system.metrics import OutputMetrics
from support.events import stored_event

NAME = "webhook phone"


class Receiver:
    """Refuses the events that are `bad`, and all of them while it is `down`."""

    def __init__(self, store, *, stale_after=0):
        self.store, self.taken, self.tries, self.bad, self.down = store, [], 0, set(), None
        stale = StaleEvents(store, NAME, stale_after, lambda: UTC) if stale_after else None
        self.metrics = OutputMetrics(NAME)
        self.delivery = Delivery(store, NAME, 1, metrics=self.metrics, stale=stale)

    @property
    def ids(self):
        return [event["id"] for event in self.taken]

    @property
    def set_aside(self):
        return [json.loads(each["text"])["id"] for each in self.store.set_aside_for(NAME).values()]

    async def send(self, text):
        self.tries += 1
        if self.down or json.loads(text)["id"] in self.bad:
            raise NotTakenError("It answered 500.", blame=self.down or "either")
        self.taken.append(json.loads(text))

    async def add(self, *names, age=0):
        events = [stored_event(name, "alert", time=time.time() - age) for name in names]
        await asyncio.wrap_future(self.store.append(events))

    async def rounds(self, count):
        for _ in range(count):
            try:
                await self.delivery.send_batch(self.send)
            except NotTakenError as error:
                assert self.metrics.destination.last_error == str(error)
        await self.store.flush()


@pytest.fixture
def site(tmp_path):
    @asynccontextmanager
    async def run(**options):
        identity = SiteIdentity(launch="", whole_site=True, name="home", cameras={})
        store = SiteStore(tmp_path, identity, [Consumer(NAME, True)], OutputMetrics("outbox"))
        await store.open()
        try:
            yield Receiver(store, **options)
        finally:
            await store.close()

    return run


async def test_events_that_always_fail_are_set_aside_and_can_be_sent_again(site):
    async with site() as receiver:
        receiver.bad = set("abcdefgi")
        await receiver.add(*"abcdefghij")
        await receiver.rounds(40)
        assert (receiver.ids, receiver.set_aside) == (list("hj"), list("abcdefgi"))
        assert receiver.metrics.failed == 8
    async with site() as receiver:
        await receiver.rounds(2)
        assert not receiver.tries
        receiver.bad = {"b"}
        receiver.store.resend()
        await receiver.rounds(20)
        assert (receiver.ids, receiver.set_aside, receiver.tries) == (list("acdefgi"), ["b"], 8)


@pytest.mark.parametrize("blame", ["either", "receiver"])
async def test_an_outage_sets_nothing_aside_and_keeps_the_order(site, blame):
    async with site() as receiver:
        receiver.down = blame
        await receiver.add(*"abcdefghij")
        await receiver.rounds(20)
        assert receiver.metrics.destination.failing and receiver.metrics.destination.backlog() == 10
        receiver.down = None
        await receiver.rounds(10)
        assert (receiver.ids, receiver.set_aside) == (list("abcdefghij"), [])
        assert not receiver.metrics.destination.failing


async def test_an_event_that_was_taken_out_of_turn_is_not_repeated_after_a_restart(site):
    async with site() as receiver:
        receiver.bad = {"a"}
        await receiver.add(*"abc")
        await receiver.rounds(3)
        assert receiver.ids == ["b"]
    async with site() as receiver:
        await receiver.rounds(5)
        assert receiver.ids == ["a", "c"]


async def test_a_run_that_ends_still_gets_past_an_event_that_fails(site):
    async with site() as receiver:
        receiver.bad = {"a"}
        await receiver.add(*"abc")
        receiver.delivery.finish()
        await receiver.delivery.run(receiver.send)
        await receiver.store.flush()
        assert (receiver.ids, receiver.set_aside) == (["b", "c"], ["a"])


async def test_a_phone_gets_fresh_alerts_first_and_then_one_summary(site):
    async with site(stale_after=300) as receiver:
        receiver.down = "receiver"
        await receiver.add(*map(str, range(600)), age=7200)
        await receiver.rounds(3)
    async with site(stale_after=300) as receiver:
        await receiver.add("fresh", "fresher")
        await receiver.rounds(5)
        assert receiver.ids == ["fresh", "fresher", "summary-599"]
        assert receiver.taken[2]["count"] == 600
        assert receiver.taken[2]["message"].endswith("door: cat alert (600)")
        assert not receiver.metrics.destination.backlog()


async def test_the_alerts_of_an_old_video_are_not_stale(site):
    async with site(stale_after=300) as receiver:
        await receiver.add(*"abc", age=1e7)
        await receiver.rounds(5)
        assert receiver.ids == list("abc")
