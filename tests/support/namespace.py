"""A network namespace that has only loopback, since Ray binds and probes other addresses."""

import os
import subprocess
import sys
import tempfile

RAY = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # which makes every node's address 127.0.0.1
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_TOKEN": "a-token-for-this-test",
    "RAY_worker_niceness": "0",
}
LOOPBACK_UP = """
import fcntl, os, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))
os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
"""


def run_python(*arguments, **options):
    """Raises OSError where no namespace can be made."""
    with tempfile.TemporaryDirectory(prefix="r") as short:  # as Ray's sockets need
        settings = {**os.environ, **RAY, "RAY_TMPDIR": short}
        return subprocess.run([*_entry(), *arguments], env=settings, check=False, **options)


def _entry():
    """If it can be, with process numbers of its own too, so that nothing in it outlives it."""
    user = [] if os.geteuid() == 0 else ["--user", "--map-current-user", "--keep-caps"]
    for more in (["--pid", "--fork", "--kill-child", "--mount-proc"], []):
        command = ["unshare", *user, "--net", *more, sys.executable, "-c", LOOPBACK_UP]
        trial = subprocess.run([*command, "-c", ""], capture_output=True, text=True, check=False)
        if not trial.returncode:
            return command
    raise OSError(trial.stderr.strip())
