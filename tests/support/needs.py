"""What a test needs from the machine."""

import os
import shutil
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def missing(reason):
    """Skip on a user's machine; under CI, something that should have been installed was not."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def program(name):
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    return found or missing(f"{name} is not installed; see docs/development.md")


def shared(path):
    """Labelled data and reference weights, which may not be redistributed."""
    found = ROOT.parent / "shared" / path
    return found if found.exists() else missing(f"the third-party file {path} is not here")


def wait_for(condition, seconds=40):
    """The limit is only there to end a hang. It is no measure of speed."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value
