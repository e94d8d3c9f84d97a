"""Which texts are number plates, what several readings of one add up to, and whose it is."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lensflow.core.known import Example
from lensflow.models.kinds.text import Reading

ALIKE = "O0o", "Cc", "Ss", "Vv", "Ww", "Xx", "Zz"  # which no size of letter on a plate tells apart
UNSURE = "?"
_AS_MATCHED = str.maketrans("OI", "01")  # many countries' plates have one shape for both
_SHORTEST, _LONGEST, _LONGEST_NUMBER = 4, 10, 8  # characters. A telephone number has more digits
_NO_PLATE = re.compile(
    r"\d:\d\d(:|$)|\d{2,4}([-/.])\d\d\2\d\d(\d\d)?$|^CAM(ERA)?\W?\d{1,2}$"  # a camera's caption
    r"|[@&!?]|^\+\d|WWW|\.(COM|NET|ORG)|^TEL\W|^(POLI[CZ]\w+|TAXI|AMBULANCE)$"
    r"|[abd-hjkmnp-rty].*[a-z]"  # lower case, which a plate's seal is not read as twice
)
_CLEAR = 0.8  # the probability of a character that is no seal or screw
_SURE = 0.7  # the share of the votes that each character needs
_OTHER_LENGTH = 0.7  # what a reading of another length counts against all of them
_LEAST_FOR_A_GAP = 6  # characters, from which the wrong one may be missing or added


@dataclass(frozen=True, slots=True)
class Ballot:
    """One reading of a plate, in capitals and digits."""

    text: str
    scores: tuple[float, ...]

    @property
    def weight(self) -> float:
        """A blurred or distant plate's reading has some weak character, and counts for little."""
        return min(self.scores) ** 2


def ballot_of(reading: Reading) -> Ballot | None:
    """None if the text is not a plate's."""
    kept = [pair for pair in zip(reading.text, reading.scores, strict=True) if pair[0].isalnum()]
    text = "".join(character for character, _ in kept).upper()
    longest = _LONGEST if text[:1].isalpha() and not text.isalpha() else _LONGEST_NUMBER
    shortest = _SHORTEST + (not is_mixed(text))  # or it is a word, or a bus's number
    if not shortest <= len(text) <= longest or is_other_text(reading):
        return None
    return Ballot(text, tuple(score for _, score in kept))


def is_mixed(text: str) -> bool:
    """Whether it has both letters and digits, as most plates and few signs have."""
    return not (text.isalpha() or text.isdigit())


def is_other_text(reading: Reading) -> bool:
    """Whether it is clearly a time, an address, a telephone number or a phrase."""
    pairs = zip(reading.text, reading.scores, strict=True)
    clear = "".join(character for character, score in pairs if score >= _CLEAR)
    return bool(_NO_PLATE.search(clear)) or sum(map(str.isalnum, clear)) > _LONGEST + 1


def elect(ballots: Sequence[Ballot]) -> str:
    """The text, character by character, with UNSURE for each that has too few of the votes."""
    lengths: dict[int, float] = defaultdict(float)
    for each in ballots:
        lengths[len(each.text)] += each.weight
    length, text = max(lengths, key=lengths.__getitem__, default=0), ""
    voters = [each for each in ballots if len(each.text) == length]
    turnout = lengths[length] + _OTHER_LENGTH * (sum(lengths.values()) - lengths[length])
    for place in range(length):
        votes: dict[str, float] = defaultdict(float)
        for each in voters:
            votes[each.text[place]] += each.weight * each.scores[place]
        best = max(votes, key=votes.__getitem__)
        support = votes["O"] + votes["0"] if best in "O0" else votes[best]
        text += best if support >= _SURE * turnout else UNSURE
    return text


def faults_between(read: str, plate: str) -> int:
    """How many characters are wrong: 0, 1, or 2 for any more."""
    shorter, longer = sorted((each.translate(_AS_MATCHED) for each in (read, plate)), key=len)
    if len(shorter) == len(longer):
        return min(sum(a != b for a, b in zip(shorter, longer, strict=True)), 2)
    gapped = (longer[:place] + longer[place + 1 :] for place in range(len(longer)))
    return 1 if len(shorter) >= _LEAST_FOR_A_GAP and shorter in gapped else 2


def owner_of(read: str, known: Iterable[Example]) -> str | None:
    """The name of the nearest plate with at most one fault, unless another name's is as near."""
    faults = [(faults_between(read, each.plate), each.name) for each in known if each.plate]
    least = min((count for count, _ in faults), default=2)
    names = {name for count, name in faults if count == least}
    return names.pop() if least <= 1 and len(names) == 1 else None
