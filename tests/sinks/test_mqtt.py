import asyncio
import logging
import os
from dataclasses import replace
from pathlib import Path

import pytest

from lensflow.app.overview import introduce
from lensflow.core.counters import CameraCounters
from lensflow.core.errors import ConfigError
from lensflow.core.statistics import Statistics
from lensflow.runtime.camera import opened
from lensflow.sinks.mqtt import connection
from lensflow.sinks.mqtt.settings import MqttSettings
from lensflow.sinks.mqtt.sink import MqttSink
from lensflow.steps.motion import Motion
from lensflow.steps.report import Report
from support.media import result_of
from support.needs import wait_for


def publishing(statistics=None, **settings):
    statistics, state_dir = statistics or Statistics(), Path(os.environ["XDG_DATA_HOME"])
    return opened(MqttSink(MqttSettings(**settings), statistics, state_dir), statistics)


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
    assert kinds == {"available": 1, "results": 0, "stats": 0}


async def test_results_are_published_only_on_request(broker):
    seen = broker.start().subscribe()
    async with publishing(url=broker.url, stats_interval=0.1) as sink:
        await until(lambda: seen.on("lensflow/stats"))
        await sink.send(result_of())
    await until(lambda: seen.last("lensflow/available") == b"offline")
    assert not seen.on("lensflow/door/results")


async def test_state_is_retained_and_comes_back_after_the_broker_has_lost_it(broker):
    statistics = Statistics()
    async with publishing(statistics, url=broker.url, results=True) as sink:
        statistics.camera("door").set_status("online")
        await sink.send(result_of())
        assert statistics.output("mqtt").dropped == 1
        for _ in range(2):
            broker.stop()
            seen = broker.start().subscribe()
            await until(lambda seen=seen: seen.last("lensflow/door/status") == b"online")
        late = broker.subscribe()
        await until(lambda: late.on("lensflow/door/status") and late.on("lensflow/available"))
        assert all(message.retain for message in late.messages)
        statistics.forget("door")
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
        publishing(url="mqtts://127.0.0.1", ca_file=tmp_path / "ca.pem")


async def test_an_event_or_a_status_sends_only_what_it_changes(broker):
    seen, statistics = broker.start().subscribe(), Statistics()
    for name in ("door", "yard"):
        introduce([Motion(), Report()], statistics.camera(name), paints=True)
    async with publishing(statistics, url=broker.url) as sink:
        await until(lambda: seen.on("lensflow/yard/status"))
        seen.messages.clear()
        sink.keep([({"camera": "yard", "type": "new", "label": "motion", "object_id": "a"}, None)])
        await until(lambda: seen.on("lensflow/yard/count/motion"))
        statistics.camera("door").set_status("online")
        await until(lambda: seen.on("lensflow/door/status"))
        assert {m.topic: m.payload for m in seen.messages if not m.topic.endswith("/events")} == {
            "lensflow/yard/count/motion": b"1",
            "lensflow/door/status": b"online",
        }


async def test_a_camera_whose_worker_is_still_loading_keeps_its_topics(broker):
    """As on a cluster's driver, which hears of a camera's steps late."""
    seen, earlier, statistics = broker.start().subscribe(), Statistics(), Statistics()
    introduce([Motion(), Report()], earlier.camera("door"), paints=True)
    async with publishing(earlier, url=broker.url):
        await until(lambda: seen.on("lensflow/door/status"))
    door = statistics.camera("door")
    async with publishing(statistics, url=broker.url):
        await until(lambda: len(seen.on("lensflow/door/status")) == 2)
        for state, status in ((earlier.camera("door"), b"online"), (CameraCounters(), b"offline")):
            door.mirror(replace(state.state(), status=status.decode()), "barn")
            await until(lambda status=status: seen.last("lensflow/door/status") == status)
    await until(lambda: seen.on("lensflow/available").count(b"offline") == 2)
    assert all(message.payload for message in seen.messages)
    assert len({m.payload for m in seen.messages if m.topic.endswith("/config")}) == 1


async def test_a_broker_that_forbids_retained_messages_is_named_as_such(
    broker, caplog, monkeypatch
):
    monkeypatch.setattr(connection, "_TIMEOUT_SECONDS", 0.5)
    async with publishing(url=broker.start(setting="retain_available false").url):
        await until(lambda: "Trying again" in caplog.text)
    assert "allows retained messages" in caplog.text
