"""Names for several classes at once, as options take them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from lensflow.core.errors import ConfigError, suggest

PERSON = "person"
FACE_CLASSES = (
    *("background", "skin", "l_brow", "r_brow", "l_eye", "r_eye", "eye_g", "l_ear", "r_ear"),
    *("ear_r", "nose", "mouth", "u_lip", "l_lip", "neck", "neck_l", "cloth", "hair", "hat"),
)
FACE = ("skin", "l_brow", "r_brow", "l_eye", "r_eye", "eye_g", "nose", "mouth", "u_lip", "l_lip")
HEAD = (*FACE, "l_ear", "r_ear", "ear_r", "hair", "hat")
_GROUPS = {
    "lips": ("u_lip", "l_lip"),
    "eyes": ("l_eye", "r_eye"),
    "brows": ("l_brow", "r_brow"),
    "ears": ("l_ear", "r_ear"),
    "face": FACE,
    "head": HEAD,
    PERSON: (*HEAD, "neck", "neck_l", "cloth"),  # where no step gives the whole person's matte
}


def classes_and_groups(classes: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Each name that a mask of these classes answers to, in lower case, with its classes."""
    groups = {name: parts for name, parts in _GROUPS.items() if {*parts} <= {*classes[1:]}}
    return groups | {name.lower(): (name,) for name in classes[1:]}


def unknown_class(name: object, known: Iterable[str]) -> ConfigError:
    known = list(known)
    remedy = suggest(str(name), known) if known else "Use a pipeline such as face-parsing."
    return ConfigError(f"There is no mask of {name!r} here. {remedy}")
