import asyncio
import threading

from hypothesis import given
from hypothesis import strategies as st

from lensflow.system.channel import Channel


@given(st.integers(1, 5), st.lists(st.booleans(), max_size=60))
def test_offering_keeps_the_newest_and_counts_the_rest(capacity, moves):
    drops, model, wanted_drops = [], [], 0
    channel = Channel(capacity, drops.append)
    for item, offering in enumerate(moves):
        if offering:
            assert channel.offer(item)
            wanted_drops += len(model) == capacity
            model = [*model, item][-capacity:]
        elif model:
            assert channel.get_blocking() == model.pop(0)
    assert (len(drops), channel.abandon()) == (wanted_drops, model)


@given(st.integers(1, 4), st.integers(0, 50))
def test_a_thread_that_waits_loses_nothing(capacity, count):
    channel = Channel(capacity)

    def send():
        for item in range(count):
            channel.put_blocking(item)
        channel.close()

    async def receive():
        items = []
        while (item := await channel.get()) is not None:
            items.append(item)
        return items

    threading.Thread(target=send).start()
    assert asyncio.run(receive()) == list(range(count))


async def test_closing_frees_a_waiting_sender_and_keeps_what_was_sent():
    channel = Channel(1)
    await channel.put("first")
    second = asyncio.create_task(channel.put("second"))
    await asyncio.sleep(0)
    assert not second.done()
    channel.close()
    assert await second is False
    assert not channel.offer("third")
    assert [await channel.get(), await channel.get()] == ["first", None]
