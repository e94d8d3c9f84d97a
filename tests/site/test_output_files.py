"""No run destroys what another run, or another camera, has written."""

import asyncio
import signal
import threading
from contextlib import suppress

import pytest
import yaml

import lensflow
from lensflow.sinks import video
from lensflow.sinks.json_lines import last_event_id
from lensflow.sinks.output import OutputContext
from lensflow.vision import annotate
from support.media import number_of, read_lines, read_video, result_of
from support.scenes import passer_by
from support.tunables import EVERY_FRAME, PATIENT

OUTPUTS = {"events": "e.jsonl", "results": "r.jsonl", "masks": "masks"}


def configure(folder, *cameras, **settings):
    defaults = {"source": "yard.mp4", "pipeline": "motion", "live": True, "loop": True}
    cameras = dict(cameras or [("yard", {})])
    text = yaml.safe_dump({"defaults": defaults, "cameras": cameras, **settings})
    (folder / "site.yaml").write_text(text)
    return "run", "--config", "site.yaml"


def test_a_second_run_is_refused_and_a_restart_keeps_the_first_ones_files(command, tmp_path):
    passer_by(tmp_path / "yard.mp4")
    site = configure(tmp_path, output="v.mp4", **OUTPUTS)
    first = command(*site)
    first.until(lambda: read_lines(tmp_path / "e.jsonl") and (tmp_path / "v.mp4").exists())
    first.until(lambda: (tmp_path / "v.mp4").stat().st_size)
    rows = first.until(lambda: read_lines(tmp_path / "r.jsonl"))
    assert "in use by another lensflow" in command(*site).finish(1).log
    for key, name in (OUTPUTS | {"output": "v.mp4"}).items():
        with pytest.raises(lensflow.LensflowError, match=f"{name} is in use by another lensflow"):
            lensflow.run(tmp_path / "yard.mp4", pipeline="none", **{key: tmp_path / name})
    first.stop(signal.SIGKILL, -signal.SIGKILL)
    before = {name: (tmp_path / name).read_bytes() for name in ("e.jsonl", "r.jsonl", "v.mp4")}
    masks = {path.name for path in tmp_path.glob("masks/*.png")}
    assert read_lines(tmp_path / "r.jsonl")[: len(rows)] == rows

    command(*site, "--max-frames", 2).finish()
    for name, content in before.items():
        [kept] = tmp_path.glob(name.replace(".", ".2*-*."))
        assert kept.read_bytes() == content
    assert {path.name for path in tmp_path.glob("masks/earlier.*/*")} == masks
    assert len(read_lines(tmp_path / "r.jsonl")) == len(list(tmp_path.glob("masks/*.png"))) == 2
    assert not list(tmp_path.glob(".*.lock"))


def test_a_run_on_a_file_replaces_its_outputs(clip, tmp_path):
    outputs = {"output": tmp_path / "out/v.mp4", "results": tmp_path / "out/r.jsonl"}
    for frames in (5, 3):
        lensflow.run(clip, pipeline="none", max_frames=frames, **outputs)
    assert set((tmp_path / "out").iterdir()) == set(outputs.values())
    assert len(read_video(outputs["output"])) == len(read_lines(outputs["results"])) == 3


def test_a_cameras_second_file_is_never_another_cameras_first(command, tmp_path):
    def frames_of(name):
        return sum(row["camera"] == name for row in read_lines(tmp_path / "r.jsonl"))

    def reload(*cameras):
        configure(tmp_path, *cameras, **outputs)
        reloads = run.log.count("Reloaded")
        run.process.send_signal(signal.SIGHUP)
        run.until(lambda: run.log.count("Reloaded") > reloads)
        had = {name: frames_of(name) for name, _ in cameras}
        run.until(lambda: all(frames_of(name) > count + 2 for name, count in had.items()))

    passer_by(tmp_path / "yard.mp4")
    outputs = {"output": "v.mp4", "results": "r.jsonl"}
    site = configure(tmp_path, ("cam", {}), ("cam.2", {}), **outputs)
    run = command(*site, tunables=PATIENT | EVERY_FRAME)
    run.until(lambda: frames_of("cam") and frames_of("cam.2"))
    reload(("cam", {"fps": 10}), ("cam.2", {}))
    reload(("cam", {"fps": 10}), ("cam.2", {}), ("cam.3", {}))
    run.stop()
    files = {"cam": ("cam", "cam.3"), "cam.2": ("cam.2",), "cam.3": ("cam.3.2",)}
    for name, parts in files.items():
        written = sum(len(read_video(tmp_path / f"v-{part}.mp4")) for part in parts)
        assert written == frames_of(name)


async def test_a_video_that_is_slow_to_close_is_not_written_over(tmp_path, monkeypatch):
    release, closed, close = threading.Event(), threading.Semaphore(0), video.VideoWriter.close

    def slowly(file, **how):
        release.wait()
        close(file, **how)
        closed.release()

    monkeypatch.setattr(video.VideoWriter, "close", slowly)
    names = {}
    for index in (3, 7):
        how = {"render": lambda r: r.frame, "earlier": "replace", "read_to_end": bool}
        context = OutputContext(name="output", metrics=None, fps_limit=0, kept=names, **how)
        sink = video.VideoTarget(tmp_path / "v.mp4").sink(context)
        await sink.open()
        await sink.send(result_of(index=index))
        with suppress(TimeoutError):  # as a reload gives up on it
            await asyncio.wait_for(sink.close(), 0.01)
    release.set()
    assert closed.acquire(timeout=30) and closed.acquire(timeout=30)
    found = [read_video(tmp_path / name) for name in ("v.mp4", "v.2.mp4")]
    assert [number_of(picture) for [(_, picture)] in found] == [3, 7]


def test_a_cameras_outputs_share_one_rendering_and_its_own_keep_their_names(
    clip, tmp_path, monkeypatch
):
    painted, paint = [], annotate.paint
    monkeypatch.setattr(annotate, "paint", lambda r, **how: painted.append(r) or paint(r, **how))
    (tmp_path / "site.yaml").write_text(
        "output: [all.mkv, all.png]\ndefaults: {source: clip.mp4, pipeline: motion, fps: 0,\n"
        "  lines: {gate: [[0, 0], [1, 1]]}}\n"  # or there would be nothing to paint
        "cameras: {a: {outputs: [own.mp4, frames/]}, b: {}}"
    )
    lensflow.run(config=tmp_path / "site.yaml")
    assert len(painted) == 40 and len(list(tmp_path.glob("frames/frame-*"))) == 20
    for name in ("all-a.mkv", "all-b.mkv", "own.mp4"):
        assert len(read_video(tmp_path / name)) == 20
    assert (tmp_path / "all-a.png").exists() and (tmp_path / "all-b.png").exists()


def test_output_may_be_repeated_but_not_with_one_name(command, clip, tmp_path):
    run = "run", clip, "--pipeline", "none", "--output", "a.mp4", "--output"
    assert "would overwrite what --output writes" in command(*run, "./a.mp4").finish(2).log
    command(*run, "b.webm").finish()
    assert [len(read_video(tmp_path / name)) for name in ("a.mp4", "b.webm")] == [20, 20]


def test_what_was_written_just_before_a_kill_is_not_written_again(command, tmp_path):
    passer_by(tmp_path / "yard.mp4")
    site, events = configure(tmp_path, events="e.jsonl"), tmp_path / "e.jsonl"
    first = command(*site)
    while first.process.poll() is None and not read_lines(events):
        pass  # with no sleep, the kill comes before the store has noted the delivery
    first.stop(signal.SIGKILL, -signal.SIGKILL)
    [new, *_] = before = read_lines(events)
    command(*site, "--max-frames", 1).finish()
    after = read_lines(events)
    assert after[-1]["object_id"] == new["object_id"] and after[-1]["type"] == "end"
    assert not {event["id"] for event in before} & {event["id"] for event in after}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b'{"id": "a"}\n{"id": "b"}\n{"id": "c', "b"),
        (b'{"id": "a"}\r\n', "a"),
        *((other, None) for other in (b"", b"\xff\x00\n", b"[1]\n", b'{"frame": 1}\n')),
    ],
)
def test_the_last_whole_event_of_an_earlier_file_is_found(tmp_path, content, expected):
    (tmp_path / "e.jsonl").write_bytes(content)
    assert last_event_id(tmp_path / "e.jsonl") == expected
