import asyncio
import logging
import os
import re
import signal
import socket
from contextlib import asynccontextmanager, closing
from dataclasses import replace
from pathlib import Path

import pytest

from lensflow.core.errors import ConfigError, LensflowError
from lensflow.core.events import OBJECT_EVENTS
from lensflow.core.info import CameraInfo, PipelineInfo
from lensflow.runtime.camera import opened
from lensflow.sinks.mqtt.probe import try_broker
from lensflow.sinks.mqtt.settings import MqttSettings
from lensflow.sinks.mqtt.sink import MqttSink
from lensflow.storage.identity import SiteIdentity
from lensflow.storage.ledger import Consumer
from lensflow.storage.store import SiteStore
from lensflow.system.monitor import SiteMonitor
from lensflow.system.names import checked_name
from support.events import stored_event
from support.media import result_of
from support.needs import wait_for
from support.relay import Relay
from support.tunables import PATIENT, tune


@asynccontextmanager
async def publishing(monitor=None, times=None, **given):
    """The sink, with its store as `store`. Unless asked, it sends statistics only as it closes."""
    given.setdefault("stats_interval", 3600)
    monitor, settings = monitor or SiteMonitor(), MqttSettings(**given)
    identity = SiteIdentity(launch="", whole_site=True, broker=settings.identity)
    state_dir, consumers = Path(os.environ["XDG_DATA_HOME"]), [Consumer("mqtt", durable=True)]
    store = SiteStore(state_dir, identity, consumers, monitor.output("outbox"))
    sink = MqttSink(settings, monitor, store, control=None, **times or {})
    sink.store = store
    async with opened(store, monitor), opened(sink, monitor):
        yield sink


MOTION = CameraInfo(pipeline=PipelineInfo(labels=("motion",), event_types=OBJECT_EVENTS))


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    tune(monkeypatch, **PATIENT)


@pytest.fixture
def relay(broker):
    with closing(Relay(broker.port)) as relay:
        yield relay


async def until(condition):
    await asyncio.to_thread(wait_for, condition)


async def test_closing_delivers_pending_results_and_says_offline(broker):
    seen = broker.start().subscribe()
    async with publishing(url=broker.url, results=True, prefix="home/cams/") as sink:
        await until(lambda: seen.on("home/cams/available"))
        for index in range(30):
            await sink.send(result_of(index=index, camera="Front Door"))
    await until(lambda: seen.on("home/cams/available") == [b"online", b"offline"])
    assert [r["frame"] for r in seen.json("home/cams/Front Door/results")] == list(range(30))
    kinds = {message.topic.rpartition("/")[2]: message.qos for message in seen.messages}
    assert kinds == {"available": 1, "config": 1, "results": 0, "stats": 0}


async def test_results_are_published_only_on_request(broker):
    seen = broker.start().subscribe()
    async with publishing(url=broker.url, stats_interval=0.1) as sink:
        await until(lambda: seen.on("lensflow/stats"))
        await sink.send(result_of())
    await until(lambda: seen.last("lensflow/available") == b"offline")
    assert not seen.on("lensflow/door/results")


async def test_state_is_retained_and_comes_back_after_the_broker_has_lost_it(broker):
    monitor = SiteMonitor()
    async with publishing(monitor, url=broker.url, results=True) as sink:
        monitor.camera("door").state.set_status("online")
        await sink.send(result_of())
        assert monitor.output("mqtt").dropped == 1
        for _ in range(2):
            broker.stop()
            seen = broker.start().subscribe()
            await until(lambda seen=seen: seen.last("lensflow/door/status") == b"online")
        late = broker.subscribe()
        await until(lambda: late.on("lensflow/door/status") and late.on("lensflow/available"))
        assert all(message.retain for message in late.messages)
        monitor.forget("door")
        await until(lambda: late.last("lensflow/door/status") == b"")


async def test_login_and_tls(broker, certificate, caplog):
    caplog.set_level(logging.DEBUG)
    login = ("me", "p@ss#/9 secret")
    seen = broker.start(login=login, certificate=certificate).subscribe(
        login=login, ca=certificate.ca
    )
    url = f"mqtts://localhost:{broker.port}"
    good = {"url": url, "username": login[0], "password": login[1], "ca_file": certificate.ca}
    async with publishing(**good | {"password": "wrong secret"}):
        await until(lambda: "refused the login" in caplog.text)
    async with publishing(**good | {"ca_file": certificate.other_ca}):
        await until(lambda: "certificate is not trusted" in caplog.text)
    assert not seen.messages
    async with publishing(**good):
        await until(lambda: seen.last("lensflow/available") == b"online")
    assert "secret" not in caplog.text


def test_a_missing_certificate_is_found_at_the_start(tmp_path):
    with pytest.raises(ConfigError, match=r"Cannot load .*ca\.pem"):
        MqttSettings(url="mqtts://127.0.0.1", ca_file=tmp_path / "ca.pem").tls_context()


async def test_an_event_or_a_status_sends_only_what_it_changes(broker):
    seen, monitor = broker.start().subscribe(), SiteMonitor()
    for name in ("door", "yard"):
        monitor.set_info(name, MOTION)
    async with publishing(monitor, url=broker.url) as sink:
        await until(lambda: seen.on("lensflow/yard/status"))
        seen.messages.clear()
        sink.store.append([event(1)])
        await until(lambda: seen.on("lensflow/yard/count/motion"))
        monitor.camera("door").state.set_status("online")
        await until(lambda: seen.on("lensflow/door/status"))
        assert {m.topic: m.payload for m in seen.messages if not m.topic.endswith("/events")} == {
            "lensflow/yard/count/motion": b"1",
            "lensflow/door/status": b"online",
        }


async def test_a_camera_whose_worker_is_still_loading_keeps_its_topics(broker):
    """As on a cluster's driver, which hears of a camera's steps late."""
    seen, earlier, monitor = broker.start().subscribe(), SiteMonitor(), SiteMonitor()
    earlier.set_info("door", MOTION)
    async with publishing(earlier, url=broker.url):
        await until(lambda: seen.on("lensflow/door/status"))
    door = monitor.camera("door")
    async with publishing(monitor, url=broker.url):
        await until(lambda: len(seen.on("lensflow/door/status")) == 2)
        monitor.set_info("door", MOTION)
        for status in (b"online", b"offline"):
            door.state.set_status(status.decode())
            await until(lambda status=status: seen.last("lensflow/door/status") == status)
    await until(lambda: seen.on("lensflow/available").count(b"offline") == 2)
    assert all(message.payload for message in seen.messages)
    assert len({m.payload for m in seen.messages if "/device/lensflow_door" in m.topic}) == 1


async def test_a_broker_that_forbids_retained_messages_is_named_as_such(broker, caplog):
    async with publishing(url=broker.start(setting="retain_available false").url):
        await until(lambda: "Trying again" in caplog.text)
    assert "does not allow retained messages" in caplog.text
    with pytest.raises(LensflowError, match="does not allow retained messages"):
        await try_broker(MqttSettings(url=broker.url))


def event(number):
    return stored_event(str(number), "new", str(number), camera="yard", label="motion")


async def test_a_break_that_the_broker_does_not_see_leaves_us_online(broker, relay):
    seen = broker.start().subscribe()
    async with publishing(url=relay.url):
        await until(lambda: seen.on("lensflow/available"))
        ours, theirs = relay.links[0]
        ours.shutdown(socket.SHUT_RDWR)
        await until(lambda: seen.on("lensflow/available").count(b"online") > 1)
        await until(lambda: "already connected" in broker.log)  # so its will cannot come later
        theirs.close()
        assert seen.last("lensflow/available") == b"online"


async def test_the_client_keeps_its_identifier_and_corrects_a_wrong_offline(broker):
    seen = broker.start().subscribe()
    async with publishing(url=broker.url):
        await until(lambda: seen.on("lensflow/available"))
    async with publishing(url=broker.url):
        await until(lambda: len(seen.on("lensflow/available")) == 3)
        seen.client.publish("lensflow/available", "offline", qos=1, retain=True)
        await until(lambda: len(seen.on("lensflow/available")) == 5)
        assert seen.last("lensflow/available") == b"online"
    first, second = re.findall(r" as (lensflow\w+)", broker.log)
    assert first == second


async def test_events_that_the_acl_refuses_are_kept_until_it_is_mended(broker, tmp_path, caplog):
    (acl := tmp_path / "acl").write_text("topic read #\ntopic lensflow/available\n")
    seen, monitor = broker.start(setting=f"acl_file {acl}").subscribe(), SiteMonitor()
    monitor.camera("yard")
    with pytest.raises(LensflowError, match=r"refuses lensflow/events \(Not authorized\)"):
        await try_broker(MqttSettings(url=broker.url))
    async with publishing(monitor, url=broker.url) as sink:
        sink.store.append([event(number) for number in range(3)])
        await until(lambda: "refuses lensflow/events" in caplog.text)
        await until(lambda: "publish to homeassistant/#" in caplog.text)
    assert "3 events wait" in caplog.text
    async with publishing(url=broker.url, times={"refused_seconds": 0.1}) as sink:
        await until(lambda: caplog.text.count("refuses lensflow/events") == 2)
        acl.write_text("topic read #\ntopic lensflow/#\n")
        broker.process.send_signal(signal.SIGHUP)
        await until(lambda: len(seen.on("lensflow/events")) == 6)  # with an end for each
        assert "Home Assistant will see nothing" in await try_broker(MqttSettings(url=broker.url))
    await until(lambda: seen.on("lensflow/available") == [b"online", b"offline"] * 2)
    assert seen.json("lensflow/events")[:3] == [event(n).to_dict() for n in range(3)]


async def test_refused_events_wait_under_311_too(broker, relay, tmp_path, caplog):
    (acl := tmp_path / "acl").write_text("topic read #\ntopic lensflow/available\n")
    seen, relay.answer_to_5 = broker.start(setting=f"acl_file {acl}").subscribe(), b""
    async with publishing(url=relay.url, times={"refused_seconds": 0.5}) as sink:
        sink.store.append(events := [event(number) for number in range(3)])
        await until(lambda: "refuses lensflow/events" in caplog.text)
        acl.write_text("topic lensflow/#\n")
        broker.process.send_signal(signal.SIGHUP)
        await until(lambda: seen.json("lensflow/events") == [each.to_dict() for each in events])


@pytest.mark.parametrize("limit", ["max_packet_size", "message_size_limit"])
@pytest.mark.parametrize("answer", [None, b""], ids=["5", "3.1.1"])
async def test_an_event_that_is_too_large_holds_up_no_other(broker, relay, limit, answer):
    seen, relay.answer_to_5 = broker.start(setting=f"{limit} 3000").subscribe(), answer
    relay.passes_on_ends = True
    large = replace(event(1), details={"data": "x" * 4000})
    async with publishing(url=relay.url, times={"refused_seconds": 0.1}) as sink:
        sink.store.append([event(0), large, event(2)])
        await until(lambda: sink.store.set_aside_for("mqtt") and not sink.store.backlog("mqtt"))
        await until(lambda: seen.json("lensflow/events") == [event(n).to_dict() for n in (0, 2)])


@pytest.mark.parametrize("answer", [b"\x20\x02\x00\x01", b""], ids=["says so", "hangs up"])
async def test_a_broker_that_speaks_only_311_gets_the_events(broker, relay, answer):
    seen, relay.answer_to_5 = broker.start().subscribe(), answer
    async with publishing(url=relay.url) as sink:
        sink.store.append([event(1)])
        await until(lambda: seen.json("lensflow/events") == [event(1).to_dict()])
    assert "cannot say" in await try_broker(MqttSettings(url=relay.url))


@pytest.mark.parametrize("hurried", [False, True])
async def test_a_distant_broker_gets_every_event_unless_the_user_is_waiting(
    broker, relay, caplog, monkeypatch, hurried
):
    tune(monkeypatch, broker_goodbye=3)
    seen, events = broker.start().subscribe(), [event(number) for number in range(45)]
    async with publishing(url=relay.url) as sink:
        await until(lambda: seen.on("lensflow/available"))
        relay.delay = 0.05  # so that they take 4.5 s at the least
        await asyncio.wrap_future(sink.store.append(events))
        if hurried:
            sink.hurry()
    assert ("events wait" in caplog.text) == hurried
    if not hurried:
        await until(lambda: seen.last("lensflow/available") == b"offline")
        assert seen.json("lensflow/events") == [each.to_dict() for each in events]


async def test_a_password_with_no_username_is_sent(broker, relay):
    broker.start(login=("me", "secret"))
    settings = MqttSettings(url=relay.url, password="a-token")
    with pytest.raises(LensflowError, match=r"Add mqtt\.username"):
        await try_broker(settings)
    assert b"a-token" in relay.requests[0]
    broker.stop()
    broker.start(setting=f"password_file {broker.folder / 'passwords'}")  # and anonymous users
    assert await try_broker(settings) == "connected"


@pytest.mark.parametrize("character", ["\ufdd0", "\uffff", "\U0001fffe", "\U0010ffff"])
async def test_a_noncharacter_reaches_no_topic(broker, character):
    with pytest.raises(ValueError, match="Use 'door_'"):
        checked_name(f"door{character}")
    async with publishing(url=broker.url) as earlier:
        topics = [f"lensflow/door{character}/status", "lensflow/old/status"]
        earlier.store.set("mqtt", {"topics": topics})
    seen = broker.start().subscribe()
    async with publishing(url=broker.url):
        await until(lambda: seen.on("lensflow/old/status"))
    assert seen.on("lensflow/available").count(b"online") == 1
