"""Small videos whose content tells which frame is which."""

import json
from fractions import Fraction
from itertools import islice

import av
import cv2
import numpy as np
from av.video.reformatter import Interpolation

from lensflow import Frame, Result
from lensflow.core.picture import Picture

ROUNDED = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
COLOURS = [(601, False), (709, False), (601, True), (709, True)]  # for `write_tagged`


def numbered(index, size=(64, 48)):
    return np.full((size[1], size[0], 3), 20 + 4 * (index % 55), np.uint8)


def number_of(picture):
    """FFmpeg's quick conversion to BGR rounds down, by one level on average."""
    return round((float(picture.mean()) - 19.2) / 4)


def quadrants(size=(64, 48)):
    """Red, green; blue, white."""
    corners = np.array([[(0, 0, 255), (0, 255, 0)], [(255, 0, 0), (255, 255, 255)]], np.uint8)
    return cv2.resize(corners, size, interpolation=cv2.INTER_NEAREST)


def write_video(path, pictures=20, *, rate=25, times=None, sound=None, set_up=None, **options):
    """`times` are in milliseconds; `sound` names a codec; `set_up` is given the video stream."""
    if isinstance(pictures, int):
        pictures = [numbered(index) for index in range(pictures)]
    codec, pixel_format = options.pop("codec", "libx264"), options.pop("pix_fmt", "yuv420p")
    conversion = {"interpolation": ROUNDED, **options.pop("conversion", {})}
    with av.open(f"file:{path}", "w", container_options=options) as container:
        stream = container.add_stream(codec, rate, {"crf": "8", "g": "5", "bf": "0"})
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        stream.codec_context.pix_fmt = pixel_format
        if times:
            stream.codec_context.time_base = Fraction(1, 1000)
        if set_up:
            set_up(stream)
        audio = container.add_stream(sound, 48_000, layout="mono") if sound else None
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, "bgr24")
            frame = frame.reformat(format=pixel_format, **conversion)
            frame.pts = times[index] if times else index
            container.mux(stream.encode(frame))
            if audio:
                container.mux(audio.encode(tone(index * 48_000 // rate, 48_000 // rate)))
        for each in (stream, audio) if audio else (stream,):
            container.mux(each.encode(None))
    return path


def write_tagged(path, pictures, matrix, full_range, **options):
    """`matrix` is 601 or 709. The video is converted by it and that range, and tagged with both."""
    tags = {601: 6, 709: 1}[matrix], 2 if full_range else 1

    def tag(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = tags

    conversion = {"dst_colorspace": f"ITU{matrix}", "dst_color_range": tags[1]}
    return write_video(path, pictures, set_up=tag, conversion=conversion, **options)


def read_planes(path):
    """Each frame's 4:2:0 planes as they are stored, with its matrix and its range."""
    with av.open(f"file:{path}") as container:
        return [(f.to_ndarray(), f.colorspace, f.color_range) for f in container.decode(video=0)]


def tone(start, samples, rate=48_000):
    wave = 0.5 * np.sin(2 * np.pi * 440 * np.arange(start, start + samples) / rate)
    frame = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), "fltp", "mono")
    frame.sample_rate, frame.pts, frame.time_base = rate, start, Fraction(1, rate)
    return frame


def read_video(path):
    """(seconds, BGR) for each frame."""
    with av.open(f"file:{path}") as container:
        return [
            (f.time, f.to_ndarray(format="bgr24", interpolation=ROUNDED))
            for f in container.decode(video=0)
        ]


def read_sound(path):
    """Its length in seconds, and its strongest frequency."""
    with av.open(f"file:{path}") as container:
        frames = list(container.decode(audio=0))
    wave = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    seconds = len(wave) / frames[0].sample_rate
    return seconds, np.abs(np.fft.rfft(wave)).argmax() / seconds


def read_subtitles(path):
    """The distinct texts of an MP4's track."""
    with av.open(f"file:{path}") as container:
        texts = [bytes(packet)[2:].decode() for packet in container.demux(subtitles=0)]
    return list(dict.fromkeys(filter(None, texts)))


def write_picture(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, pixels)[1].tobytes())
    return path


def read_picture(path):
    return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)


def read_lines(path):
    try:
        whole = path.read_text().split("\n")[:-1]
    except FileNotFoundError:  # not yet written, or just set aside
        return []
    return [json.loads(line) for line in whole]


def result_of(picture=None, index=0, camera="door", **fields):
    picture = numbered(index) if picture is None else picture
    frame = Frame(camera=camera, index=index, picture=Picture.of(picture))
    return Result(frame=frame, **fields)


def frames_of(path, count=None):
    """The first frames of a video, as BGR arrays."""
    with av.open(str(path)) as video:
        return [each.to_ndarray(format="bgr24") for each in islice(video.decode(video=0), count)]
