"""A file's packets, as if a camera had sent them."""

import time
from dataclasses import replace

import av

from lensflow.media.packets import PacketStream
from lensflow.sources.packet_tap import PacketTap

START = float(int(time.time()) - 7200)


def publish(stream, packets):
    for packet in packets:
        (stream.publish_video if packet.is_video else stream.publish_audio)(packet)


def packets_of(path, delay=0):
    """As if the file were a camera that began `delay` seconds after START."""
    found, stream = [], PacketStream()
    stream.subscribe(found.append, found.append)
    tap = PacketTap(stream, lambda: 0)
    with av.open(str(path)) as container:
        video = container.streams.video[0]
        for packet in container.demux():
            if packet.size and packet.stream is video:
                tap.add_video(video, packet, live=False)
            elif packet.size:
                tap.add_other(packet)
    since = found[0].dts - delay
    return [replace(p, media_time=p.dts - since, time=START + p.dts - since) for p in found]
