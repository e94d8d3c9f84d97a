"""Names that go into MQTT topics and file names."""

from __future__ import annotations

import re
import unicodedata

# A broker hangs up on control characters, and on Unicode's noncharacters: each plane ends with two.
_PLANE_ENDS = "".join(chr(plane << 16 | end) for plane in range(17) for end in (0xFFFE, 0xFFFF))
_NOT_TEXT = rf"\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef{_PLANE_ENDS}"
_UNSAFE = re.compile(rf"[/\\+#{_NOT_TEXT}]")
_LONGEST, _LONGEST_LEVEL = 60, 200


def checked_name(name: str) -> str:
    """Raises ValueError with the nearest name that would do."""
    if name != safe_name(name):
        raise ValueError(
            f"a name goes into MQTT topics and file names, so it needs 1 to {_LONGEST} printable "
            f"characters, and none of / \\ + #. Use '{safe_name(name)}'"
        )
    return name


def safe_name(text: str) -> str:
    name = _UNSAFE.sub("_", text).strip()[:_LONGEST].strip()
    return name if name.strip(".") else "camera"


def topic_level(text: str) -> str:
    """Any text as one level of a topic. A broker keeps those that begin with $ for itself."""
    return re.sub(r"^\$", "_", _UNSAFE.sub("_", text))[:_LONGEST_LEVEL] or "_"


def fits_a_topic(text: str) -> bool:
    return not re.search(f"[{_NOT_TEXT}]", text)


def plain_label(label: str) -> str:
    """A label in the form that is equal for its spellings, such as `Fire_Hydrant`."""
    return label.lower().replace("_", " ")


def plain_name(name: str) -> str:
    """Someone's name in the form that is equal however it was typed."""
    return unicodedata.normalize("NFC", name.casefold())
