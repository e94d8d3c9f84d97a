"""A second software decoder stands in for a vendor's, which no test machine has."""

import av
import numpy as np
import pytest

import lensflow
from lensflow.sources import decoding, hardware
from support.media import number_of, numbered, quadrants, write_video


class StandIn:
    """Like a vendor's decoder, it knows nothing of the container. It fails from some packet on."""

    def __init__(self, codec, lasts):
        vars(self).update(context=av.CodecContext.create(codec.name, "r"), left=lasts)

    def __setattr__(self, name, value):
        setattr(self.context, name, value)

    def __getattr__(self, name):
        return getattr(self.context, name)

    def decode(self, packet):
        vars(self)["left"] -= packet is not None
        if packet is not None and self.left < 0:
            raise av.UnknownError(1, "no device")
        return self.context.decode(packet)


def pretend(monkeypatch, lasts=1000):
    monkeypatch.setattr(decoding, "can_run", lambda kind: True)
    monkeypatch.setattr(decoding, "vendor_context", lambda _, codec: StandIn(codec, lasts))


def run(path, kind="qsv"):
    results = []
    summary = lensflow.run(path, pipeline="none", hardware_decoding=kind, sinks=[results.append])
    return [each.frame for each in results], summary["cameras"][path.stem]


def in_groups_of_five(stream):
    stream.options = {"x264-params": "keyint=5:scenecut=0:bframes=2:b-adapt=0"}


@pytest.mark.parametrize("kind", ["auto", "qsv", "drm", "videotoolbox"])
def test_the_decoder_that_is_really_in_use_is_reported(clip, caplog, kind):
    frames, camera = run(clip, kind)
    assert len(frames) == 20
    assert caplog.text.count("so software decodes") == (camera["decoder"] == "software")
    assert camera["decoder"] in ["software", *hardware.usable_decoders()]


def test_what_has_no_decoder_is_not_listed():
    assert not hardware.can_run("drm")


def test_the_trial_of_a_vendors_decoder_passes_where_that_works(monkeypatch):
    monkeypatch.setattr(hardware, "vendor_context", lambda _, codec: StandIn(codec, 1))
    assert hardware.can_run("qsv")
    monkeypatch.setattr(hardware, "vendor_context", lambda _, codec: StandIn(codec, 0))
    assert not hardware.can_run("qsv")


@pytest.mark.skipif("av1_qsv" not in av.codecs_available, reason="this FFmpeg has no Quick Sync")
def test_quick_syncs_own_decoder_is_chosen_and_loses_no_frame(tmp_path, monkeypatch):
    for own, wanted in ("libdav1d", "av1_qsv"), ("mpeg2video", "mpeg2_qsv"), ("hevc", "hevc_qsv"):
        assert hardware.vendor_context("qsv", av.Codec(own, "r")).name == wanted
    monkeypatch.setattr(decoding, "can_run", lambda kind: True)
    frames, _ = run(write_video(tmp_path / "v.mp4"))
    assert [number_of(each.bgr) for each in frames] == list(range(20))


@pytest.mark.parametrize(("lasts", "decoder"), [(1000, "qsv"), (10, "software"), (0, "software")])
def test_software_takes_over_at_a_refused_keyframe(tmp_path, monkeypatch, caplog, lasts, decoder):
    pretend(monkeypatch, lasts)
    pictures = [numbered(index) for index in range(20)]
    frames, camera = run(write_video(tmp_path / "v.mp4", pictures, set_up=in_groups_of_five))
    assert [number_of(each.bgr) for each in frames] == list(range(20))
    assert [each.media_time for each in frames] == pytest.approx(np.arange(20) / 25, abs=0.002)
    assert (camera["decoder"], camera["damaged_packets"]) == (decoder, 0)
    assert caplog.text.count("for this video") == (decoder == "software")


def test_a_vendors_frames_are_turned_as_the_container_says(tmp_path, monkeypatch):
    pretend(monkeypatch)
    path = write_video(
        tmp_path / "v.mp4", [quadrants()], set_up=lambda s: s.set_display_rotation(90)
    )
    [frame], camera = run(path)
    assert camera["decoder"] == "qsv"
    assert np.median(np.abs(frame.bgr.astype(int) - np.rot90(quadrants()))) < 8
