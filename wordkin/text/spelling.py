"""How two words' spellings are related. No language's rules are built in: a change counts if it recurs in the model."""

import re
import unicodedata
from functools import cache
from typing import Literal, NamedTuple

from rapidfuzz.distance import Postfix, Prefix

from wordkin.text.tokenizer import JOINER

Kind = Literal["joined", "initials", "ending", "spelling", "neighbor"]

_SHORTEST_STEM, _LONGEST_ENDING = 4, 6  # letters
_LONG_STEM = 7  # letters, which two near words don't share by chance
_MARKS = re.compile(rf"[-'.{JOINER}]")
# What a search engine's tokenizer keeps. It would drop `.`, and so reject the file, and would cut `c++` down to `c`.
_TERM = re.compile(rf"(?:[^\W_]+[-'.{JOINER} ])*[^\W_]+")
_LONGEST_TERM = 100


class Change(NamedTuple):
    kind: Kind
    pattern: tuple[str, str] | None = None  # what is swapped for what, where that has to recur
    stem: str = ""

    @property
    def family(self) -> str:
        """A change that recurs only in forms of one word, as in `osteoblast`, `osteoblasts` and `osteoblastic`, shows nothing."""
        return self.stem[:_LONG_STEM]


def is_term(word: str) -> bool:
    plain = word if word.isascii() else "".join(c for c in word if not unicodedata.category(c).startswith("M"))
    return len(word) <= _LONGEST_TERM and bool(_TERM.fullmatch(plain)) and any(map(str.isalpha, word))


@cache
def _letters(word: str) -> str:
    """In lower case, and with Hangul as its jamo."""
    return unicodedata.normalize("NFD", word.lower()) if re.search("[가-힣]", word) else word.lower()


def first_letter(word: str) -> int:
    """Related words always share it. A change at the start is mostly an opposite, as in `unstable` or `decrease`."""
    return ord(_letters(word)[0])


def change_between(a: str, b: str) -> Change | None:
    a, b = sorted((_letters(a), _letters(b)), key=len)
    if a == b:  # they differ in case alone, which is the analyzer's business
        return None
    if _MARKS.sub("", a) == _MARKS.sub("", b) and not re.search(r"\d[-.]\d|'", a + " " + b):
        return Change("joined")
    if len(pieces := re.split(f"[-{JOINER} ]", b)) > 2 and a == "".join(piece[:1] for piece in pieces):
        return Change("initials")
    stem = a[: Prefix.similarity(a, b)]
    ends = a[len(stem) :], b[len(stem) :]
    tail = ends[0][len(ends[0]) - Postfix.similarity(*ends) :]
    one, other = (end[: len(end) - len(tail)] for end in ends)
    if not (one + other).isalpha():  # `il-6` is not `il-8`, nor `tumor` `tumor-free`
        return None
    last_piece = _MARKS.split(stem)[-1]
    is_inside = tail and len(stem) > (2 if one and other else 0)  # `haem` is `hem`, but `macro` is not `micro`
    if is_inside and len(a) >= 5 and max(len(one), len(other)) == 1 and len(last_piece + tail) >= _SHORTEST_STEM:
        return Change("spelling", _pattern(stem[-1] + one + tail[0], stem[-1] + other + tail[0]), stem + tail)
    # A short word may only gain one letter, as a plural does.
    is_long_enough = len(last_piece) >= _SHORTEST_STEM or (len(last_piece) == 3 and len(ends[0] + ends[1]) == 1)
    if is_long_enough and len(ends[1]) <= _LONGEST_ENDING and len(stem) >= len(ends[1]):
        return Change("ending", _pattern(*ends), stem)
    return None


def _pattern(one: str, other: str) -> tuple[str, str]:
    return min(one, other), max(one, other)


def stems_needed(change: Change, most: int) -> float:
    """That must show its pattern among near words, for a change to be trusted. The commonest pattern has `most`."""
    if change.pattern is None:
        return 0
    if (
        len(change.stem) < _SHORTEST_STEM or change.stem[-1].isdigit()
    ):  # `then` is no form of `the`, nor `ink4a` of `ink4`
        return max(8, most / 2)
    return 3 if len(change.stem) >= _LONG_STEM else 8
