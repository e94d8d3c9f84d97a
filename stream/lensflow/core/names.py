"""Names that go into MQTT topics and file names."""

from __future__ import annotations

import re

_UNSAFE = re.compile(r"[/\\+#\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff]")
_LONGEST = 60


def checked_name(name: str) -> str:
    """Raises ValueError with the nearest name that would do."""
    if name != safe_name(name):
        raise ValueError(
            f"a name goes into MQTT topics and file names, so it needs 1 to {_LONGEST} characters "
            f"and none of / \\ + #. Use '{safe_name(name)}'"
        )
    return name


def safe_name(text: str) -> str:
    name = _UNSAFE.sub("_", text).strip()[:_LONGEST].strip()
    return name if name.strip(".") else "camera"
