"""What to say to someone who asks for a label that a model lacks."""

from __future__ import annotations

import difflib
from collections.abc import Iterable

from lensflow.core.errors import suggest
from lensflow.system.names import plain_label

_OTHER_WORDS = {
    "person": ("people", "human", "man", "men", "woman", "women", "child", "kid", "pedestrian"),
    "car": ("vehicle", "auto", "automobile"),
    "truck": ("lorry", "van"),
    "bicycle": ("bike", "cyclist"),
    "motorcycle": ("motorbike", "moped"),
    "cell phone": ("phone", "mobile"),
}


def suggest_label(wrong: str, labels: Iterable[str]) -> str:
    """Among eighty labels some word is always a little alike, so only a slip counts as near."""
    known, plain = {plain_label(label): label for label in labels}, plain_label(wrong)
    forms = {plain, plain.removesuffix("s"), plain.removesuffix("es")}
    meant = [*sorted(forms), *(label for label, words in _OTHER_WORDS.items() if forms & {*words})]
    meant += difflib.get_close_matches(plain, known, n=1, cutoff=0.8)
    meant += difflib.get_close_matches(plain, (k for k in known if k[:1] == plain[:1]), 1, 0.65)
    if label := next((known[each] for each in meant if each in known), None):
        return f"Did you mean '{label}'?"
    return f"Choose from: {', '.join(sorted(known.values()))}." if known else suggest(wrong, ())
