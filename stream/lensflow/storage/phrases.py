"""Turns what is typed, and what is known of a visit, into the terms of the index of words."""

from __future__ import annotations

import re
from collections.abc import Iterable

from lensflow.core.errors import ConfigError

VEHICLES = ("car", "truck", "bus")  # which a detector often takes for each other
# What else a word finds, since people do not use a detector's labels, or our few colours.
_ALSO: dict[str, tuple[str, ...]] = {
    word: others
    for words, others in (
        ("people someone somebody pedestrian", ("person",)),
        ("van minivan pickup suv", ("car", "truck")),
        ("lorry lorries", ("truck",)),
        ("vehicle", (*VEHICLES, "motorcycle")),
        ("bike", ("bicycle", "motorcycle")),
        ("cyclist", ("bicycle",)),
        ("motorbike moped scooter", ("motorcycle",)),
        ("animal", ("bird", "cat", "dog", "horse", "sheep", "cow", "bear")),
        ("grey gray", ("grey", "gray", "silver")),
        ("silver", ("grey", "gray", "white")),
        ("maroon", ("red",)),
        ("navy", ("blue",)),
        ("beige tan", ("brown",)),
        ("violet", ("purple",)),
    )
    for word in words.split()
}
_FILLERS = {"a", "an", "the", "and", "in", "of", "with", "wearing"}

_TERM = re.compile(r'"([^"]*)"|([^\s"]+)')
_WORD = re.compile(r"[^\W_]+")
# These scripts put no spaces between words, so each of their characters is one.
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")
# To FTS5 these are letters, but they are in no word that is typed or indexed.
_KIND, _PLATE = "\ue000", "\ue001"
_LOOKALIKES = str.maketrans("OI", "01")
_LONGEST_PLATE = 12


def expression_for(typed: str) -> str:
    """FTS5's query for all of the words. Only quotes and a final `*` have a meaning in them."""
    terms = [(quoted or bare, bool(quoted)) for quoted, bare in _TERM.findall(typed)]
    if not (terms := [(term, exact) for term, exact in terms if _words_in(term)]):
        raise ConfigError(f"There is no word in {typed!r}. Search for letters or digits.")
    telling = [(term, exact) for term, exact in terms if exact or term.lower() not in _FILLERS]
    each = " AND ".join(_any_of(_choices(*term)) for term in telling or terms)
    whole = "".join(word for term, _ in terms for word in _words_in(term))  # as a plate is stored
    return f"({each}) OR {_any_of(_choices(whole, exact=True))}" if len(terms) > 1 else each


def of_kinds(kinds: Iterable[int]) -> str:
    """FTS5's query for an event of any of these kinds."""
    return _any_of(f'"{kind_term(kind)}"' for kind in kinds)


def kind_term(kind: int) -> str:
    return f"{_KIND}{kind}"


def indexed(texts: Iterable[str], plate: str) -> str:
    """A visit's text. It has each ending of the plate, so that a prefix finds any part of that."""
    plate = "".join(_words_in(plate))[:_LONGEST_PLATE]
    endings = (_plate_term(plate[start:]) for start in range(len(plate) - 1))
    return " ".join([*map(_spaced, texts), *endings])


def storable(value: object) -> str:
    """Text that SQLite takes: it refuses the surrogates that stand for a name's odd bytes."""
    return str(value).encode(errors="replace").decode()


def _choices(term: str, exact: bool) -> list[str]:
    words, plain = _words_in(term), term.lower()
    choices = [f'"{" ".join(words)}"{"*" * term.endswith("*")}']
    if 1 < len(joined := "".join(words)) <= _LONGEST_PLATE:
        choices.append(f'"{_plate_term(joined)}"*')
    others = () if exact else _ALSO.get(plain) or _ALSO.get(plain.removesuffix("s"), ())
    return choices + [f'"{word}"' for word in others]


def _any_of(choices: Iterable[str]) -> str:
    return f"({' OR '.join(choices)})"


def _plate_term(text: str) -> str:
    """In digits, which the index does not take for a word with an English ending."""
    return _PLATE + "".join(str(ord(each)) for each in text.upper().translate(_LOOKALIKES))


def _words_in(text: str) -> list[str]:
    return _WORD.findall(_spaced(text))


def _spaced(text: str) -> str:
    return _UNSPACED.sub(r" \g<0> ", storable(text).replace(_KIND, " ").replace(_PLATE, " "))
