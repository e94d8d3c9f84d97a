"""What becomes of an event under each ACL of Mosquitto, with MQTT 5 and 3.1.1."""

import asyncio
import signal
from contextlib import asynccontextmanager, closing

import pytest

from lensflow.sinks.mqtt.client import Echoes, LostError
from lensflow.sinks.mqtt.connection import Connector
from lensflow.sinks.mqtt.probe import try_broker
from lensflow.sinks.mqtt.settings import MqttSettings
from support.needs import wait_for
from support.relay import Relay

EVENTS, AVAILABLE = "lensflow/events", "lensflow/available"
both_versions = pytest.mark.parametrize("version", ["5", "3.1.1"])


def write_acl(broker, *rules):
    """For the user `us`. Anonymous clients read everything."""
    lines = ["topic read #", "user us", *(f"topic {rule}" for rule in rules)]
    (acl := broker.folder / "acl").write_text("\n".join(lines) + "\n")
    return acl


async def change_acl(broker, *rules):
    write_acl(broker, *rules)
    reloads = broker.log.count("Reloading config")
    broker.process.send_signal(signal.SIGHUP)
    await asyncio.to_thread(wait_for, lambda: broker.log.count("Reloading config") > reloads)


@asynccontextmanager
async def online(broker, version, *rules, **echoes):
    """A client that has said `online` as the sink does, and a subscriber to everything."""
    seen = broker.start(setting=f"acl_file {write_acl(broker, *rules)}").subscribe()
    with closing(Relay(broker.port)) as relay:
        relay.answer_to_5 = None if version == "5" else b"\x20\x02\x00\x01"
        settings = MqttSettings(url=relay.url, username="us")
        connector = Connector(settings, None, "us", echoes=Echoes("lensflow", **echoes))
        async with connector.connect() as client:
            assert bool(client.limits) == (version == "5")
            await client.subscribe([(AVAILABLE, 1)])
            await client.publish(AVAILABLE, "online", qos=1, retain=True)
            yield client, seen


async def taken(client, *events):
    return [await client.deliver_event(EVENTS, event) is None for event in events]


async def received(seen, last):
    await asyncio.to_thread(wait_for, lambda: seen.last(EVENTS) == last.encode())
    return b"".join(seen.on(EVENTS)).decode()


@both_versions
async def test_events_that_are_allowed_arrive_once(broker, version, caplog):
    async with online(broker, version, "readwrite lensflow/#", seconds=30) as (client, seen):
        assert await taken(client, *"abc") == [True] * 3
        assert await received(seen, "c") == "abc"
        await client.publish(AVAILABLE, "offline", qos=1, retain=True)
        messages = client.messages  # which has no echoes of events
        assert [(await anext(messages)).payload for _ in range(2)] == [b"online", b"offline"]
    assert not caplog.records


@both_versions
async def test_a_refused_event_is_taken_only_once_the_acl_is_mended(broker, version):
    async with online(broker, version, "read #", f"write {AVAILABLE}") as (client, seen):
        assert await taken(client, *"aa") == [False] * 2
        await change_acl(broker, "readwrite lensflow/#")
        assert await taken(client, *"ab") == [True] * 2
        assert await received(seen, "b") == "ab"


@both_versions
async def test_once_an_event_has_come_back_refusals_have_no_limit(broker, version):
    async with online(broker, version, "readwrite lensflow/#", doubts=1) as (client, _):
        assert await taken(client, "a") == [True]
        await change_acl(broker, "read #")
        assert await taken(client, *"bb") == [False] * 2


@both_versions
async def test_events_flow_for_a_user_who_may_read_nothing(broker, version, caplog):
    async with online(broker, version, "write lensflow/#") as (client, seen):
        assert await taken(client, *"abc") == [True] * 3
        assert await received(seen, "c") == "abc"
    assert caplog.text.count("an event that it refuses is lost") == (version == "3.1.1")


@pytest.mark.parametrize(("version", "repeats"), [("5", 0), ("3.1.1", 2)])
async def test_events_that_alone_cannot_be_read_are_not_repeated_for_ever(broker, version, repeats):
    rules = "write lensflow/#", f"read {AVAILABLE}"
    async with online(broker, version, *rules, doubts=2, seconds=0.1) as (client, seen):
        events = "a" * repeats + "abc"
        assert await taken(client, *events) == [False] * repeats + [True] * 3
        assert await received(seen, "c") == events


@both_versions
async def test_a_users_message_that_is_refused_is_not_taken_in_silence(broker, version, caplog):
    rules = "readwrite lensflow/#", "readwrite plant/press"
    async with online(broker, version, *rules, seconds=0.5) as (client, seen):

        async def is_taken(name, topic):
            return await client.deliver_message(name, topic, "ON", retain=True) is None

        assert await is_taken("stop", "plant/press") and not await is_taken("stop", "plant/saw")
        assert await is_taken("other", "locked") == (version == "3.1.1")
        assert ("may have refused 'other'" in caplog.text) == (version == "3.1.1")
        await change_acl(broker, "readwrite lensflow/#", "read plant/press")
        assert not await is_taken("stop", "plant/press")  # whatever the broker has retained
        assert await is_taken("to ourselves", AVAILABLE)
        await client.publish(AVAILABLE, "offline", qos=1)
        messages = client.messages
        heard = [(await anext(messages)).payload for _ in range(3)]
        assert heard == [b"online", b"ON", b"offline"] and seen.on("plant/press") == [b"ON"]


async def test_mqtt_5_tells_of_a_refusal_where_nothing_may_be_read(broker):
    async with online(broker, "5") as (client, _):
        assert await client.deliver_event(EVENTS, "a") == "Not authorized"


async def test_a_lost_connection_fails_each_request_and_logs_nothing(broker, caplog):
    async with Connector(MqttSettings(url=broker.start().url), None, "us").connect() as client:
        broker.stop()
        for request in (client.publish(EVENTS, "a", qos=1), anext(client.messages)):
            with pytest.raises(LostError):
                await request
    assert not caplog.records


async def test_trying_a_broker_over_tls_publishes_nothing(broker, certificate):
    seen = broker.start(certificate=certificate).subscribe(ca=certificate.ca)
    settings = MqttSettings(url=f"mqtts://localhost:{broker.port}", ca_file=certificate.ca)
    assert await try_broker(settings) == "connected"
    seen.client.publish(EVENTS, "a")
    assert await received(seen, "a") == "a"
    assert len(seen.messages) == 1
