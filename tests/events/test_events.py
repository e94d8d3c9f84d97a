import errno
import json
import os
import signal
import threading
from contextlib import suppress

import pytest
import yaml

import lensflow
from lensflow.api.job import Job
from lensflow.config.spec import Request
from lensflow.events import reader as event_reader
from lensflow.plugins import with_event
from lensflow.sinks.function import FunctionSink
from lensflow.sinks.json_lines import JsonLines
from lensflow.system.tunables import Tunables
from support.media import read_lines, read_picture
from support.needs import wait_for
from support.networks import fixed_detector
from support.scenes import passer_by, showing, thing
from support.tunables import EVERY_FRAME, PATIENT, tune

EVENTS = "lensflow/events"
READ = ("state_topic", "image_topic", "topic")
WATCHED = {
    "zones": {"right": [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]},
    "lines": {"gate": [[0.5, 1], [0.5, 0]]},
}


@pytest.fixture
def site(tmp_path, broker):
    def write(url=None, **cameras):
        settings = {"state_dir": "state", "mqtt": {"url": url or broker.url}, "cameras": cameras}
        defaults = {"source": "yard.mp4", "pipeline": "motion"}
        (tmp_path / "site.yaml").write_text(yaml.safe_dump({"defaults": defaults, **settings}))
        return "run", "--config", tmp_path / "site.yaml"

    passer_by(tmp_path / "yard.mp4", then_quiet=4)
    return write


def retained(broker):
    """What a new subscriber is told. Its own message comes after all of that."""
    late = broker.subscribe()
    late.client.publish("marker", "x", qos=1)
    wait_for(lambda: late.on("marker"))
    return {message.topic: message.payload for message in late.messages if message.retain}


def test_events_counts_and_snapshots_reach_the_broker(command, broker, site, tmp_path):
    seen = broker.start().subscribe()
    flags = "--events", "e.jsonl", "--live"
    command(*site(yard=WATCHED), *flags, tunables=PATIENT | EVERY_FRAME).finish()
    wait_for(lambda: seen.last("lensflow/available") == b"offline")
    events = read_lines(tmp_path / "e.jsonl")
    assert seen.json(EVENTS) == events
    kinds = [event["type"] for event in events if event["type"] != "update"]
    assert kinds == ["new", "zone_enter", "line_cross", "zone_leave", "end"]
    for event in events:
        assert (tmp_path / event["snapshot"]).is_relative_to(tmp_path / "state")
        assert read_picture(event["snapshot"]).shape == (90, 160, 3)
    for topic in ("count/motion", "zone/right/motion"):
        assert seen.on(f"lensflow/yard/{topic}")[-2:] == [b"1", b"0"]
    state = retained(broker)
    assert [state[f"lensflow/yard/line/gate/{way}"] for way in ("in", "out")] == [b"1", b"0"]
    assert state["lensflow/yard/snapshot/motion"].startswith(b"\xff\xd8")
    [described] = (json.loads(v) for t, v in state.items() if "/device/lensflow_yard" in t)
    topics = {v for c in described["components"].values() for k, v in c.items() if k in READ}
    assert topics - state.keys() == {EVENTS}


def test_no_event_is_lost_to_an_outage_and_a_kill(command, broker, site, tmp_path):
    passer_by(tmp_path / "endless.mp4")
    arguments = site(yard={**WATCHED, "source": "endless.mp4"})
    run = command(*arguments, "--loop", "--events", "e.jsonl")
    run.until(lambda: len(read_lines(tmp_path / "e.jsonl")) > 60)
    run.process.send_signal(signal.SIGSTOP)  # or events would pile up while the second one starts
    assert "in use by another lensflow" in command(*arguments).finish(1).log
    run.stop(signal.SIGKILL, -signal.SIGKILL)
    raised, seen = read_lines(tmp_path / "e.jsonl"), broker.start().subscribe()
    run = command(*site(other={}), "--live", "--loop")
    run.until(lambda: any(event["type"] == "end" for event in seen.json(EVENTS)))
    arrived = [event for event in seen.json(EVENTS) if event["camera"] == "yard"]
    assert arrived[: len(raised)] == raised
    assert (arrived[-1]["type"], arrived[-1]["reason"]) == ("end", "crash")
    assert arrived[-1]["object_id"] == raised[0]["object_id"]


def test_a_camera_that_goes_offline_ends_its_events(command, cameras, tmp_path):
    cameras.start().publish(pictures=[showing(thing(20 * x))[::2, ::2].copy() for x in range(30)])
    flags = "--pipeline", "motion", "--patience", 60, "--events", "e.jsonl"
    run = command("run", cameras.url(), *flags)
    run.until(lambda: read_lines(tmp_path / "e.jsonl"))
    cameras.stop()
    run.until(lambda: read_lines(tmp_path / "e.jsonl")[-1].get("reason") == "stream_ended")


def test_a_parked_car_is_not_new_when_its_camera_returns(command, cameras, tmp_path):
    def seen():
        return [each for row in read_lines(tmp_path / "r.jsonl") for each in row["objects"]]

    yard = [showing()[::6, ::8].copy()] * 30
    cameras.start().publish(pictures=yard)
    model = "--pipeline", "objects", "--model", fixed_detector(tmp_path, "car"), "--min-area", "0.1"
    run = command("run", cameras.url(), *model, "--events", "e.jsonl", "--results", "r.jsonl")
    run.until(lambda: any("stationary" in each for each in seen()))
    cameras.stop()
    run.until(lambda: "is offline" in run.log)
    before = len(seen())
    cameras.start().publish(pictures=yard)
    run.until(lambda: len(seen()) > before + 10)
    assert [event["type"] for event in read_lines(tmp_path / "e.jsonl")] == ["new", "update"]
    assert {each["track"] for each in seen()} == {1}


def test_the_switch_is_obeyed_remembered_and_not_fooled(command, broker, cameras, site):
    def send(topic, payload, **options):
        seen.client.publish(f"lensflow/{topic}/set", payload, qos=1, **options).wait_for_publish()

    def state():
        return seen.last("lensflow/door/enabled"), seen.last("lensflow/door/status")

    cameras.start().publish()
    seen = broker.start().subscribe()
    send("door/enabled", "OFF", retain=True)
    run = command(*site(door={"source": cameras.url()}))
    run.until(lambda: state() == (b"ON", b"online"))
    for topic, payload in (
        ("door/enabled", b"\xff?"),
        ("cellar/enabled", "OFF"),
        ("door/fps", "9"),
    ):
        send(topic, payload)
    run.until(lambda: run.log.count("Ignored the command") == 4)
    send("door/enabled", "off\n")
    run.until(lambda: state() == (b"OFF", b"offline"))
    run.stop()
    seen.messages.clear()
    run = command(*site(door={"source": cameras.url()}))
    run.until(lambda: state() == (b"OFF", b"offline"))
    assert "is online" not in run.log
    send("door/enabled", "ON")
    run.until(lambda: state() == (b"ON", b"online"))
    seen.messages.clear()
    seen.client.publish("homeassistant/status", "online")
    run.until(lambda: state() == (b"ON", b"online"))


def test_what_was_removed_between_runs_is_cleared_and_totals_go_on(command, broker, site, tmp_path):
    broker.start()
    command(*site(yard=WATCHED, shed={}), tunables=PATIENT).finish()
    assert any("shed" in topic for topic in retained(broker))
    next_day = {
        "lines": WATCHED["lines"],
        "source": str(passer_by(tmp_path / "b.mp4", then_quiet=3)),
    }
    command(*site(yard=next_day), tunables=PATIENT).finish()
    state = retained(broker)
    assert [topic for topic in state if "shed" in topic or "/zone/" in topic] == []
    assert state["lensflow/yard/line/gate/in"] == b"2"
    [described] = (json.loads(v) for t, v in state.items() if "/device/lensflow_yard" in t)
    removed = [each for key, each in described["components"].items() if "right" in key]
    assert removed == [{"platform": "sensor"}, {"platform": "binary_sensor"}]


def test_a_trial_run_leaves_the_sites_topics_alone(command, broker, site):
    broker.start()
    command(*site(shed={}), tunables=PATIENT).finish()
    command(*site(shed={}), "yard.mp4", tunables=PATIENT).finish()
    assert retained(broker)["lensflow/shed/count/motion"] == b"0"


def test_a_broker_that_refuses_large_messages_still_gets_the_events(command, broker, site):
    seen = broker.start(setting="max_packet_size 1500").subscribe()
    run = command(*site(yard={}), "--live", "--loop")
    run.until(lambda: "keeps hanging up" in run.log and seen.on("lensflow/yard/status"))
    run.until(lambda: any(event["type"] == "end" for event in seen.json(EVENTS)))


def test_a_stuck_reader_of_events_holds_up_no_frame(tmp_path):
    done, events = threading.Event(), []
    lensflow.run(
        passer_by(tmp_path / "v.mp4"),
        pipeline="motion",
        on_event=lambda event: events.append((event["type"], done.wait(30))),
        sinks=[lambda result: result.frame.index == 28 and done.set()],
    )
    assert events == [("new", True), ("end", True)]


def test_a_later_steps_failure_loses_no_event(tmp_path):
    def fail(result):
        raise RuntimeError

    events, clip = [], passer_by(tmp_path / "v.mp4")
    with pytest.raises(lensflow.LensflowError):
        lensflow.run(clip, pipeline="motion", steps=[fail], on_event=events.append)
    assert [event["type"] for event in events] == ["new", "end"]


def test_faces_get_tracks_and_events_and_no_snapshot_unless_asked(face_clip, tmp_path):
    events, results, state = [], [], tmp_path / "state"
    lensflow.run(face_clip, max_frames=20, state_dir=state, sinks=[results.append])
    assert {each.track for result in results for each in result.objects} == {1}
    assert not state.exists()
    lensflow.run(face_clip, max_frames=20, state_dir=state, on_event=events.append)
    assert [(e["type"], e["label"]) for e in events] == [("new", "face"), ("end", "face")]
    assert [*state.glob("snapshots/*/*.jpg")] and not [*state.glob("sites/*.sqlite")]


def test_a_camera_stays_off_when_the_broker_is_respelt_and_when_a_reload_adds_it(
    command, broker, site, tmp_path
):
    def switch():
        return seen.last("lensflow/shed/enabled")

    seen, both = broker.start().subscribe(), {"yard": {}, "shed": {}}
    run = command(*site(**both), "--live", "--loop")
    run.until(switch)
    seen.client.publish("lensflow/shed/enabled/set", "OFF", qos=1)
    run.until(lambda: switch() == b"OFF")
    run.stop()
    seen.messages.clear()
    run = command(*site(url=f"mqtt://localhost:{broker.port}", yard={}), "--live", "--loop")
    run.until(lambda: switch() == b"")  # which clears the topic
    site(url=f"mqtt://localhost:{broker.port}", **both)
    run.process.send_signal(signal.SIGHUP)
    assert run.until(switch) == b"OFF" and b"ON" not in seen.on("lensflow/shed/enabled")


def test_without_mqtt_what_a_crash_left_open_ends_at_the_next_start(command, tmp_path):
    flags = "run", passer_by(tmp_path / "v.mp4"), "--pipeline", "motion", "--live", "--loop"
    run = command(*flags, "--events", "first.jsonl")
    new, *_ = run.until(lambda: read_lines(tmp_path / "first.jsonl"))
    run.stop(signal.SIGKILL, -signal.SIGKILL)
    run = command(*flags, "--events", "second.jsonl")
    [end] = run.until(lambda: [e for e in read_lines(tmp_path / "second.jsonl") if "reason" in e])
    assert (end["type"], end["reason"], end["object_id"]) == ("end", "crash", new["object_id"])


def test_the_pictures_line_totals_are_mqtts_after_a_restart_and_a_reload(broker, site, monkeypatch):
    def caption():
        return results[-1].annotations[-1].caption if results else ""

    tune(monkeypatch, **EVERY_FRAME)  # each crossing is shown only once
    seen, lines, results = broker.start().subscribe(), {"lines": WATCHED["lines"]}, []
    *_, config = site(yard=lines)
    lensflow.run(config=config)
    site(yard={**lines, "live": True}, idle={"live": True, "loop": True})
    job = Job(
        Request(config=config), sinks=[FunctionSink(lambda r: r.annotations and results.append(r))]
    )
    job.site.start()
    wait_for(lambda: caption() == "gate: in 2, out 0")
    site(yard={**lines, "live": True, "patience": 2}, idle={"live": True, "loop": True})
    job.site.reload()
    wait_for(lambda: caption() == "gate: in 3, out 0")
    wait_for(lambda: seen.last("lensflow/yard/line/gate/in") == b"3")
    job.site.stop()
    job.site.finished.result(20)


def test_a_stalled_reader_of_standard_output_is_counted_and_fails_the_run(command, site, tmp_path):
    passer_by(tmp_path / "endless.mp4")
    arguments = site(yard={**WATCHED, "source": "endless.mp4"})
    outputs = "--events", "-", "--results", "r.jsonl"
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with suppress(BlockingIOError):
        while True:
            os.write(writing, b"\n" * 4096)
    os.set_blocking(writing, True)
    # It gives up on the reader before it has to exit; here long before, to leave time for a stall.
    assert Tunables().event_readers + event_reader.EventReader.last_seconds < Tunables().shutdown
    sooner = {"event_readers": 0.1}
    run = command(*arguments, "--loop", *outputs, stdout=writing, tunables=sooner)
    run.until(lambda: len(read_lines(tmp_path / "r.jsonl")) > 60)
    assert "events were not taken, since their reader has stalled" in run.stop(status=1).log
    os.close(reading)
    os.close(writing)


def test_a_stop_while_a_backlog_drains_is_clean_and_loses_nothing(command, broker, site, tmp_path):
    def raised(result):
        for _ in range(120):
            result = with_event(result, "ping")
        return result

    arguments, events = site(yard={}), []
    settings = {"max_frames": 20, "snapshot_megabytes": 0, "on_event": events.append}
    lensflow.run(config=arguments[-1], steps=[raised], **settings)
    # By default, a subscriber that is 1,000 behind loses some.
    seen = broker.start(setting="max_queued_messages 100000").subscribe()
    run = command(*arguments, "--live", "--loop", tunables={"broker_goodbye": 0})
    run.until(lambda: seen.on(EVENTS))
    assert "error" not in run.stop().log
    run = command(*arguments, "--live", "--loop")
    for count in range(400, 2400, 400):  # one at a time, they may take longer than one wait lasts
        run.until(lambda count=count: len(seen.on(EVENTS)) > count)
    run.until(lambda: any(events[-1]["id"].encode() in each for each in seen.on(EVENTS)[2300:]))
    assert {event["id"] for event in events} <= {event["id"] for event in seen.json(EVENTS)}


def test_cameras_that_are_blocked_in_a_step_hold_up_no_event(broker, site):
    def block(result):
        if result.frame.camera != "yard":
            blocked.append(result.frame.camera)
            release.wait(60)
        return result

    seen, blocked, release = broker.start().subscribe(), [], threading.Event()
    stuck = {f"stuck{number}": {"pipeline": "none"} for number in range(40)}
    *_, config = site(yard={"live": True, "loop": True}, **stuck)
    job = Job(Request(config=config), after=[block])
    job.site.start()
    try:
        wait_for(lambda: len(blocked) == 40)
        before = len(seen.on(EVENTS))
        assert wait_for(lambda: len(seen.on(EVENTS)) > before)
    finally:
        job.site.stop()
        release.set()
        job.site.finished.result(20)


def test_events_that_their_file_refused_are_written_when_it_has_room(tmp_path, monkeypatch):
    refusals, append = [OSError(errno.ENOSPC, "No space left on device")], JsonLines._append

    def append_unless_full(lines, file, line):
        if refusals:
            raise refusals.pop()
        append(lines, file, line)

    monkeypatch.setattr(JsonLines, "_append", append_unless_full)
    seen, path = [], tmp_path / "events.jsonl"
    clip = passer_by(tmp_path / "v.mp4")
    with pytest.raises(lensflow.LensflowError, match="1 writes to 'events' failed"):
        lensflow.run(clip, pipeline="motion", events=path, on_event=seen.append)
    assert seen and read_lines(path) == seen and not refusals
