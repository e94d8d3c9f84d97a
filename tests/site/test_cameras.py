import json
import signal

import yaml

from lensflow.api.job import Job
from lensflow.config.spec import Request
from lensflow.core.errors import OutputError
from lensflow.site.output_locks import OutputLocks
from support.media import read_lines, read_video
from support.needs import wait_for
from support.tunables import EVERY_FRAME, PATIENT


def configure(folder, **settings):
    (folder / "site.yaml").write_text(yaml.safe_dump({"version": 1, **settings}))
    return folder / "site.yaml"


def test_two_cameras_share_the_cascade_and_publish(command, cameras, broker, face, tmp_path):
    password = "p@ss#9&secret"
    cameras.start(password=password)
    seen = broker.start().subscribe()
    for name in ("door", "desk"):
        cameras.publish(name, pictures=[face])
    site = configure(
        tmp_path,
        mqtt={"url": broker.url, "results": True, "stats_interval": 0.3},
        defaults={"username": "viewer", "password": "${CAMERA}"},
        cameras={
            "door": {"source": cameras.url("door"), "num_requests": 1},
            "desk": {"source": cameras.url("desk"), "num_requests": 3},
            "gone": {"source": cameras.url("gone")},
        },
    )
    flags = "--summary", "s.json", "--verbose"
    run = command("run", "--config", site, *flags, env={"CAMERA": password}, tunables=PATIENT)
    run.until(lambda: all(len(seen.on(f"lensflow/{n}/results")) > 9 for n in ("door", "desk")))
    run.until(lambda: any(s["cameras"]["desk"]["fps"] for s in seen.json("lensflow/stats")))
    run.stop()
    wait_for(lambda: seen.last("lensflow/available") == b"offline")
    summary = json.loads((tmp_path / "s.json").read_text())["cameras"]
    for name in ("door", "desk"):
        records, camera = seen.json(f"lensflow/{name}/results"), summary[name]
        assert [r["frame"] for r in records] == sorted({r["frame"] for r in records})
        assert all(r["objects"][0]["label"] == "face" and r["segments"]["skin"] for r in records)
        assert seen.on(f"lensflow/{name}/status")[-2:] == [b"online", b"offline"]
        fates = ("processed", "skipped", "dropped", "failed")
        assert camera["decoded"] == sum(camera[fate] for fate in fates)
    assert set(seen.on("lensflow/gone/status")) == {b"offline"}
    assert "secret" not in run.log + str([message.payload for message in seen.messages])


def test_the_broker_says_offline_for_a_process_that_was_killed(command, broker, clip):
    seen = broker.start().subscribe()
    run = command("run", clip, "--pipeline", "none", "--live", "--loop", "--mqtt", broker.url)
    run.until(lambda: seen.on("lensflow/clip/results"))
    run.stop(signal.SIGKILL, -signal.SIGKILL)
    wait_for(lambda: seen.last("lensflow/available") == b"offline")


def test_an_absent_broker_does_not_stop_the_video(command, broker, clip, tmp_path):
    flags = "--pipeline", "none", "--mqtt", broker.url, "--output", "o.mp4"
    run = command("run", clip, *flags, tunables=PATIENT)
    assert run.finish().log.count("MQTT broker") == 1
    assert len(read_video(tmp_path / "o.mp4")) == 20


def test_a_camera_that_never_came_fails_a_timed_run(command, cameras):
    run = command("run", cameras.url(), "--pipeline", "none", "--duration", 0.5).finish(1)
    assert "camera1 gave no frame" in run.log


def test_sighup_changes_only_the_cameras_that_changed(command, broker, clip, tmp_path):
    def rows(name):
        return [row for row in read_lines(tmp_path / "r.jsonl") if row["camera"] == name]

    def reload(said, **cameras):
        configure(tmp_path, defaults=defaults, cameras=cameras, **fixed)
        run.process.send_signal(signal.SIGHUP)
        run.until(lambda: said in run.log)

    seen = broker.start().subscribe()
    defaults = {"source": str(clip), "pipeline": "none", "loop": True, "live": True}
    fixed = {"mqtt": {"url": broker.url}, "results": "r.jsonl", "output": "v.mp4"}
    site = configure(tmp_path, defaults=defaults, cameras={"a": {}, "b": {}, "c": {}}, **fixed)
    run = command("run", "--config", site, tunables=PATIENT | EVERY_FRAME)
    run.until(
        lambda: all(rows(n) and seen.last(f"lensflow/{n}/status") == b"online" for n in "abc")
    )
    reload("Did you mean 'fps'", a={"fsp": 1})
    reload("There is no device 'TPU'", a={"pipeline": "segment", "device": "TPU"})
    reload("Started: b, d. Removed: c.", a={}, b={"fps": 10}, d={})
    before = {name: len(rows(name)) for name in "abcd"}
    run.until(lambda: all(len(rows(name)) > before[name] + 3 for name in "abd"))
    run.until(lambda: seen.last("lensflow/c/status") == b"")
    assert seen.on("lensflow/a/status")[-1:] == [b"online"]
    assert seen.on("lensflow/a/status").count(b"online") == 1
    run.stop()
    assert len(rows("c")) == before["c"]
    assert [row["media_time"] for row in rows("b")] == sorted(
        row["media_time"] for row in rows("b")
    )
    parts = [read_video(tmp_path / name) for name in ("v-b.mp4", "v-b.2.mp4")]
    assert sum(map(len, parts)) == len(rows("b"))


def test_check_says_what_works_and_what_to_fix(command, cameras, broker, tmp_path):
    cameras.start().publish()
    settings = {"mqtt": {"url": broker.url}, "defaults": {"pipeline": "segment"}}
    good = {"door": {"source": cameras.url()}}
    bad = {"yard": {"source": cameras.url("typo")}, "file": {"source": "absent.mp4"}}
    said = command("check", "--config", configure(tmp_path, cameras=good | bad, **settings)).finish(
        1
    )
    failures = [line for line in said.out.splitlines() if line.startswith("FAIL")]
    assert [line.split()[1] for line in failures] == ["camera", "camera", "broker"]
    assert "camera yard: no stream at that path" in said.out
    broker.start()
    said = command("check", "--config", configure(tmp_path, cameras=good, **settings)).finish()
    assert "ok    camera door: 160x128" in said.out


def test_a_reload_that_is_refused_for_an_output_in_use_adds_no_camera(clip, tmp_path, monkeypatch):
    def in_use(locks, spec):
        raise OutputError("in use")

    config, camera = tmp_path / "site.yaml", {"source": str(clip), "live": True, "loop": True}
    config.write_text(yaml.safe_dump({"defaults": {"pipeline": "none"}, "cameras": {"a": camera}}))
    site = Job(Request(config=config)).site
    site.start()
    cameras = {"a": camera, "b": {**camera}}
    config.write_text(yaml.safe_dump({"defaults": {"pipeline": "none"}, "cameras": cameras}))
    monkeypatch.setattr(OutputLocks, "take", in_use)
    site.reload()
    site.stop()
    site.finished.result(20)
    assert list(site.monitor.cameras) == ["a"]
