"""One converted stream, for all its subscribers."""

import math
from dataclasses import replace

from lensflow.media import playable
from lensflow.media.packets import PacketStream
from lensflow.media.playable import PlayableStream
from support.media import write_video
from support.packets import packets_of, publish


def test_subscribers_share_one_conversion_and_each_begins_at_its_key_frame(tmp_path):
    source = write_video(tmp_path / "v.mov", 40, rate=5, codec="mpeg4", sound="pcm_mulaw")
    packets, inlet = packets_of(source), PacketStream()
    (stream := PlayableStream(inlet)).keep(5)
    early = stream.subscribe(0, hevc=True, on_drop=None)
    publish(inlet, packets[: len(packets) // 2])
    whole = list(early.take())
    late = stream.subscribe(2.5, hevc=False, on_drop=None)
    publish(inlet, packets[len(packets) // 2 :])
    part = list(late.take())
    whole += early.take()
    assert {each.stream.codec_context.name for each in whole} == {"h264", "aac"}
    assert part[0].key and part[0].media_time <= 2.5 and set(part) < set(whole)


def test_a_stalled_subscriber_loses_its_own_packets_and_goes_on_at_a_key_frame(clip, monkeypatch):
    monkeypatch.setattr(playable, "_QUEUE_BYTES", 700)
    packets = [replace(each, data=bytes(100)) for each in packets_of(clip)]
    stream, drops, seen = PlayableStream(inlet := PacketStream()), [], []
    stalled, quick = (
        stream.subscribe(math.inf, hevc=True, on_drop=lambda: drops.append(1)) for _ in range(2)
    )
    for packet in packets[:12]:
        inlet.publish_video(packet)
        seen += quick.take()
    assert seen == packets[:12] and list(stalled.take()) == packets[:7] and len(drops) == 5
    quick.close()
    publish(inlet, packets[12:])
    assert list(stalled.take()) == packets[15:]
    stalled.close()
    assert not inlet.wants_video
