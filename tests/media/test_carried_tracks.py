import subprocess
from fractions import Fraction

import av
import numpy as np
import pytest
from av.stream import Disposition

import lensflow
from support.media import numbered, read_sound, read_video, tone
from support.needs import program

LINES = [(0.2, 0.5, "Hello"), (1.2, 0.4, "Grüße")]


@pytest.fixture
def film(tmp_path, request):
    """Two seconds, with two sound tracks, subtitles and chapters."""
    with av.open(tmp_path / "film.mkv", "w") as container:
        container.metadata.update(title="A film", location="+48.85+002.29/")
        video = container.add_stream("libx264", 25, width=64, height=48)
        sounds = [
            container.add_stream(codec, 48_000, layout=layout)
            for codec, layout in (("ac3", "stereo"), ("flac", "5.1"))
        ]
        text = container.add_mux_stream("subrip", time_base=Fraction(1, 1000))
        for stream, language in zip([*sounds, text], ("eng", "deu", "fra"), strict=True):
            stream.metadata["language"] = language
        sounds[1].disposition = Disposition.default
        second = {"time_base": Fraction(1, 1000)}
        container.set_chapters(
            [
                {
                    "id": n + 1,
                    "start": 1000 * n,
                    "end": 1000 * (n + 1),
                    "metadata": {"title": t},
                    **second,
                }
                for n, t in enumerate(("One", "Two"))
            ]
        )
        for start, length, words in getattr(request, "param", LINES):
            packet = av.Packet(words.encode())
            packet.stream, packet.time_base = text, second["time_base"]
            packet.pts = packet.dts = round(1000 * start)
            packet.duration = round(1000 * length)
            container.mux(packet)
        for index in range(50):
            container.mux(video.encode(av.VideoFrame.from_ndarray(numbered(index), "bgr24")))
            for sound in sounds:
                container.mux(sound.encode(tone(index * 1920, 1920)))
        for stream in (video, *sounds):
            container.mux(stream.encode(None))
    return tmp_path / "film.mkv"


def subtitles_of(path):
    with av.open(path) as container:
        return [
            (
                packet.pts * packet.time_base,
                packet.duration * packet.time_base,
                line.dialogue.decode(),
            )
            for packet in container.demux(subtitles=0)
            for line in packet.decode()
        ]


@pytest.mark.parametrize("quality", [None, "high"])
@pytest.mark.parametrize("suffixes", [".mkv", ".mp4", ".mov", ".webm", ".mp4 .mkv"])
def test_a_film_keeps_all_its_tracks_and_chapters(film, caplog, suffixes, quality):
    for suffix in suffixes.split():
        source, film = film, film.with_name(f"{film.stem}-copy{suffix}")
        lensflow.run(source, pipeline="none", output=film, quality=quality)
    assert "leaves out" not in caplog.text
    with av.open(film) as container:
        sounds = container.streams.audio
        assert [sound.channels for sound in sounds] == [2, 6]
        assert [bool(sound.disposition & Disposition.default) for sound in sounds] == [False, True]
        languages = [stream.language for stream in (*sounds, *container.streams.subtitles)]
        assert languages == ["eng", "ger" if suffixes == ".mov" else "deu", "fra"]
        chapters = container.chapters()
        assert [each["metadata"]["title"] for each in chapters] == ["One", "Two"]
        assert chapters[1]["start"] * chapters[1]["time_base"] == pytest.approx(1, abs=0.05)
        tags = {key.lower(): value for key, value in container.metadata.items()}
        assert tags["title"] == "A film" and "location" not in tags
        assert container.duration == pytest.approx(2e6, rel=0.05)
    assert subtitles_of(film) == [pytest.approx(line, abs=0.05) for line in LINES]


def test_a_warning_names_what_the_file_cannot_hold(film, caplog):
    lensflow.run(film, pipeline="none", output=film.with_suffix(".ts"))
    assert "leaves out the subtitle track 3 (fra, subrip), the chapters. An .mkv" in caplog.text


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_part_of_a_film_is_only_as_long_as_its_picture(film, suffix):
    lensflow.run(film, pipeline="none", output=film.with_name(f"o{suffix}"), max_frames=20)
    with av.open(film.with_name(f"o{suffix}")) as container:
        assert container.duration == pytest.approx(0.8e6, rel=0.1)


@pytest.mark.parametrize(
    "film", [[(0.2, 1.3, "A"), (0.6, 0.4, "B, b"), (0.6, 1.2, "C")]], indirect=True
)
def test_subtitles_that_overlap_are_shown_together_in_an_mp4(film):
    lensflow.run(film, pipeline="none", output=film.with_suffix(".mp4"))
    wanted = [(0.2, 0.4, "A"), (0.6, 0.4, "A\nB, b\nC"), (1, 0.5, "A\nC"), (1.5, 0.3, "C")]
    assert subtitles_of(film.with_suffix(".mp4")) == [pytest.approx(w, abs=0.05) for w in wanted]


def made_by_ffmpeg(path, settings, pitch=440):
    sources = f"-f lavfi -i testsrc2=96x64:d=2 -f lavfi -i sine={pitch}:d=2:r=48000 {settings}"
    subprocess.run([program("ffmpeg"), "-v", "error", *sources.split(), path], check=True)
    return path


def copied(source, suffix):
    lensflow.run(source, pipeline="none", output=source.with_suffix(suffix))
    return source.with_suffix(suffix)


def test_frames_whose_stamps_are_out_of_order_leave_the_sound_whole(tmp_path):
    output = copied(made_by_ffmpeg(tmp_path / "a.avi", "-c:v libx264 -c:a mp3"), ".mp4")
    assert len(read_video(output)) == 50
    assert read_sound(output) == pytest.approx((2, 440), rel=0.04)


def test_joined_recordings_each_keep_their_own_sound(tmp_path):
    parts = [made_by_ffmpeg(tmp_path / f"{n}.ts", "-c:v libx264 -c:a mp2", n) for n in (440, 880)]
    (tmp_path / "both.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    with av.open(copied(tmp_path / "both.ts", ".mkv")) as container:
        frames = list(container.decode(audio=0))
    for second, pitch in ((0, 440), (1, 440), (2, 880), (3, 880)):
        heard = (f.to_ndarray()[0] for f in frames if second + 0.2 < f.time < second + 0.8)
        wave = np.concatenate(list(heard))
        assert np.abs(np.fft.rfft(wave)).argmax() * 48_000 / len(wave) == pytest.approx(
            pitch, abs=5
        )


def test_a_discs_late_track_and_lossless_sound_are_kept(tmp_path):
    late = "-itsoffset 9 -f lavfi -i sine=d=1:r=48000 -map 0 -map 1 -map 2 -vf loop=5:50"
    disc = made_by_ffmpeg(tmp_path / "a.vob", f"{late} -c:a:0 pcm_dvd -c:a:1 ac3")
    with av.open(copied(disc, ".mkv")) as container:
        codecs = [stream.codec_context.name for stream in container.streams.audio]
        first = next(container.decode(audio=1))
    assert codecs == ["flac", "ac3"] and first.time == pytest.approx(9, abs=0.1)
    assert read_sound(disc.with_suffix(".mkv")) == pytest.approx((2, 440), rel=0.02)


def test_lost_transparency_is_named(tmp_path, caplog):
    copied(made_by_ffmpeg(tmp_path / "a.mov", "-c:v qtrle -pix_fmt argb"), ".mkv")
    assert "leaves out the transparency" in caplog.text
