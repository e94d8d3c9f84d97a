"""A camera that cannot do its job says so, and takes it up again when it can."""

import hashlib
import json

import pytest

import lensflow
from support.media import read_lines
from support.needs import wait_for
from support.networks import fixed_detector
from support.scenes import passer_by


def test_a_camera_whose_every_frame_fails_is_offline_and_ends_its_events(watch, tmp_path):
    def fussy(result):
        if broken:
            raise ValueError("out of paper")
        return result

    broken, events = [], tmp_path / "e.jsonl"
    source = passer_by(tmp_path / "camera1.mp4")
    camera = watch(source, pipeline="motion", live=True, loop=True, events=events, after=[fussy])
    wait_for(lambda: read_lines(events))
    broken.append(True)
    camera.offline("every frame fails in 'fussy': ValueError: out of paper")
    wait_for(lambda: any(event["type"] == "end" for event in read_lines(events)))
    broken.clear()
    wait_for(lambda: (camera.state.status, camera.state.cause) == ("online", None))


def test_a_live_camera_waits_for_a_model_that_could_not_be_downloaded(
    watch, web, clip, tmp_path, monkeypatch
):
    monkeypatch.setenv("LENSFLOW_CACHE", str(tmp_path / "cache"))
    manifest, file = fixed_detector(tmp_path), tmp_path / "fixed.onnx"
    content = file.read_bytes()
    file.unlink()
    origin = f"sha256: {hashlib.sha256(content).hexdigest()}, origins: [url: '{web.url}/fixed']"
    manifest.write_text(manifest.read_text().replace("fixed.onnx", f"fixed.onnx, {origin}"))
    (tmp_path / "mine.yaml").write_text(
        json.dumps({"steps": [{"detect": {"model": manifest.name}}, "track", "events"]})
    )
    camera = watch(clip, pipeline=tmp_path / "mine.yaml", live=True, loop=True)
    camera.offline("Cannot download")
    assert not camera.results
    [(name, waiting)] = camera.job.site.host.cameras.items()
    assert waiting.takes_over_parked and not camera.job.monitor.camera(name).info.pipeline.known
    with pytest.raises(lensflow.LensflowError, match="Cannot download"):
        lensflow.run(iter(()), pipeline=tmp_path / "mine.yaml", live=True)
    web.pages["/fixed"] = content
    wait_for(lambda: camera.results and camera.state.status == "online")
    assert all(result.objects for result in camera.results)
