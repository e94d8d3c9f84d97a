"""Receives SRT through the `ffmpeg` program, since PyAV's wheels are built without it."""

from __future__ import annotations

import shutil
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from lensflow.core.errors import SourceError
from lensflow.system.address import Address

_REMUX_FLAGS = "-f concat -safe 0 -protocol_whitelist pipe,srt -i pipe:0 -map 0:v -map 0:a? -c copy"
_OUTPUT_FLAGS = "-f mpegts -max_interleave_delta 100000 -flush_packets 1 pipe:1"


@cache
def _has_srt(program: str) -> bool:
    listed = subprocess.run([program, "-protocols"], capture_output=True, check=False)
    return b"srt" in listed.stdout.split()


def find_ffmpeg() -> str:
    """Return the path of an `ffmpeg` program that has SRT. Raises SourceError."""
    program = shutil.which("ffmpeg")
    if not (program and _has_srt(program)):
        raise SourceError(
            "srt:// needs the program ffmpeg, built with SRT, on the PATH. Install it, as with "
            "'apt install ffmpeg', or use the camera's RTSP address."
        )
    return program


@contextmanager
def receiving(
    address: Address, timeout: float, probing: dict[str, str], stop: threading.Event
) -> Iterator[int]:
    """Run FFmpeg as a relay, and yield a file descriptor that gives the video as MPEG-TS.

    It ends after `timeout` seconds of silence.
    """
    microseconds = str(round(timeout * 1e6))
    options = {**probing, "timeout": microseconds, "listen_timeout": microseconds}
    # The address goes in a script, because anyone could read its passphrase in a command line.
    quoted = address.secret_url().replace("'", r"'\''")
    script = [f"file '{quoted}'", *(f"option {key} {value}" for key, value in options.items())]
    flags = [word for key, value in probing.items() for word in (f"-{key}", value)]
    command = [find_ffmpeg(), "-nostdin", *flags, *_REMUX_FLAGS.split(), *_OUTPUT_FLAGS.split()]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl-C is for us
    ) as relay:
        assert relay.stdin and relay.stdout
        threading.Thread(target=_kill_on_stop, args=(stop, relay), name="srt", daemon=True).start()
        try:
            with relay.stdin:
                relay.stdin.write("\n".join(script).encode())
            yield relay.stdout.fileno()
        finally:
            relay.kill()


def _kill_on_stop(stop: threading.Event, relay: subprocess.Popen[bytes]) -> None:
    """Kill the relay when `stop` is set.

    The reader may be blocked on the relay, which would outlive us and keep its port.
    """
    while relay.poll() is None:
        if stop.wait(0.2):
            relay.kill()
            return
