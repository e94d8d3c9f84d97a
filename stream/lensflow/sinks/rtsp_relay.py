"""Run as a program: passes NUT from standard input to the RTSP server in LENSFLOW_RELAY_URL.

It is a process apart because PyAV holds the interpreter's lock while it connects and hangs up, so
a silent server would stop every camera. It prints `ok` once the server has accepted the stream,
and the kind of any error: never its text, which has the password.
"""

import os
import threading
import time

import av

_OPTIONS = {"rtsp_transport": "tcp", "timeout": "5000000", "tls_verify": "1"}  # if it is redirected


def relay(url: str) -> None:
    source = av.open("pipe:0", "r", "nut", container_options={"probesize": "32"})
    target = av.open(url, "w", "rtsp", container_options=_OPTIONS)
    stream = target.add_stream_from_template(source.streams.video[0], opaque=True)
    target.start_encoding()
    print("ok", flush=True)
    for packet in source.demux():
        if packet.size:
            packet.stream = stream
            target.mux(packet)
    target.close()


def leave_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=leave_with, args=[os.getppid()], daemon=True).start()
    try:
        relay(os.environ["LENSFLOW_RELAY_URL"])
    except Exception as error:
        print(type(error).__name__, flush=True)
    os._exit(0)
