"""Text to tokens. A version carries its tokenizer, so that queries are read as its corpus was."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from wordkin.text.korean import morphemes

JOINER = "_"  # between the words of a phrase
# Scripts that are written without spaces between words.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_RUN = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}\u200c\u200d]*"
_PLAIN_MARKS = {"\u2019": "'", "\u02bc": "'", "\u2010": "-", "\u2011": "-", "\u00ad": ""}
# Marks that only change how text is shown: Arabic's tatweel, direction marks, joiners and variation selectors.
_INVISIBLE = "[\u0640\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff\ufe0e\ufe0f]|(?<=i)\u0307"
_OTHER_SHAPES = "[\ufb00-\ufdcf\ufe70-\ufefc\uff01-\uff9f]+"  # ligatures, Arabic's joined forms and full-width letters

_ENDINGS = "js|ts|py|net|io|ai|com|org|edu|gov"  # of names such as node.js
_ADDRESS_PART = rf"(?:(?!{UNSPACED}|\p{{Extended_Pictographic}})[^\s\x00<>\"。，、])"
_ADDRESS = (
    rf"(?i:(?:https?|ftp)://|www\.|\b[a-z0-9][a-z0-9.-]{{0,60}}\.(?:com|org|edu|gov|co|ly|be)/){_ADDRESS_PART}*"
    r"|(?<![A-Za-z0-9])[A-Za-z0-9][A-Za-z0-9_.+-]{0,63}@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*\.[A-Za-z]{2,}"
)
_PICTURE = r"(?![©®™‼⁉])\p{Extended_Pictographic}\p{Emoji_Modifier}?[\U000e0020-\U000e007f]*"
_EMOJI = rf"\p{{Regional_Indicator}}{{2}}|[#*0-9]\u20e3|{_PICTURE}(?:\u200d{_PICTURE})*"
_END = r"(?![\p{L}\p{N}])"
# A comma between a number's thousands, or between its lakhs: 1,000 and 1,00,000, but not 1,2,3.
_THOUSANDS = r",(?<=(?<![\d.]|\d,)[1-9]\d{0,2}(?:,\d{2,3}){0,8},)(?=(?:\d\d,){0,8}\d{3}(?!\d))"
_HYPHENS = "-\u00ad\u2010"
# A hyphen that splits a word at a line end. Before a conjunction it stands for a word, as in "pre- and post-war".
_BREAK = rf"[{_HYPHENS}](?<=\p{{L}}\p{{M}}*.)[ \t\r]*\n[ \t]*(?=\p{{L}})(?!(?:and|or|und|oder)\b)"
_BREAK_REACH = 256  # characters around such a hyphen that are looked at


def _words_and_names(inner_marks: str) -> str:
    """`inner_marks` are those that a word may have between its runs of letters and digits."""
    return (
        rf"({_EMOJI}|\x00|(?<![\p{{L}}\p{{N}}.])\.(?i:net){_END}"
        rf"|[A-Za-z](?:\.[A-Za-z]{_END})+|[A-Za-z]#{_END}|[A-Za-z]{{1,2}}&[A-Za-z]{{1,2}}{_END}"  # u.s.a, c#, at&t
        rf"|{_RUN}(?:(?:{inner_marks}|\.(?=(?i:{_ENDINGS}){_END})){_RUN})*"
        rf"(?:(?<=[A-Za-z])(?:\+\+\d*|\+){_END}(?!\+))?)"  # c++, c++17, disney+
    )


# A version records its rules, and they never change. New ones get the next number.
# Rules 3 also join a word that a line end splits, and keep a corpus's most frequent words off the ends of its phrases.
RULES = 3
_INNER_MARKS = r"['-]|(?<=\d)\.(?=\d)"
_TOKEN = {
    1: rf"({_RUN}(?:(?:{_INNER_MARKS}){_RUN})*|\x00)",
    2: _words_and_names(_INNER_MARKS),
    3: _words_and_names(f"{_INNER_MARKS}|{_THOUSANDS}"),
}


@cache
def pattern(source: str) -> Any:
    import regex  # noqa: PLC0415 (10 ms, and a query for a known word never needs it)

    return regex.compile(source)


@dataclass(frozen=True)
class Tokenizer:
    name: str = "words"
    lowercase: bool = True
    phrases: bool = False
    rules: int = 1

    @property
    def keeps_tokens_as_typed(self) -> bool:
        return self.name == "whitespace" and not self.lowercase

    def normalize(self, text: str) -> str:
        if self.lowercase:
            text = text.lower()
        if self.name == "whitespace" or text.isascii():
            return text
        if self.rules > 1:  # the dot is what lower-casing leaves of Turkish İ
            text = re.sub(
                _OTHER_SHAPES, lambda run: unicodedata.normalize("NFKC", run[0]), re.sub(_INVISIBLE, "", text)
            )
        for mark, plain in _PLAIN_MARKS.items():
            text = text.replace(mark, plain)
        return unicodedata.normalize("NFC", text)

    def split(self, text: str) -> list[str]:
        """The tokens of `text`. A NUL that stands between spaces is passed on, so callers can mark places with it."""
        text = self.normalize(self.join_broken_words(text))
        if self.name == "whitespace":
            return text.split()
        if self.name == "korean":
            return morphemes(text)
        if self.rules > 1 and _may_hold_address(text):
            text = " ".join(
                [pattern(_ADDRESS).sub(" ", part) if _may_hold_address(part) else part for part in text.split(" ")]
            )
        words: list[str] = pattern(_TOKEN[self.rules]).findall(text)
        if text.isascii() or not pattern(UNSPACED).search(text):
            return words
        return [piece for word in words for piece in ((word,) if word.isascii() else _segment(word))]

    def join_broken_words(self, text: str) -> str:
        """Takes out each line end that splits a word with a hyphen."""
        if self.rules < 3 or self.name == "whitespace":
            return text
        # A search for one character at a time is ten times as quick, and most text has no such hyphen.
        if "\n" not in text or not any(
            hyphen in text and re.search(rf"{hyphen}[ \t\r]*\n", text) for hyphen in _HYPHENS
        ):
            return text
        return pattern(_BREAK).sub(_joint, text)

    def join_broken_words_across(self, pieces: Iterable[str]) -> Iterator[str]:
        """The same, for a text that comes in pieces. The last word of each waits for the next."""
        held = ""
        for piece in pieces:
            text = held + piece
            cut = max(0, len(text) - _BREAK_REACH)
            if gap := pattern(rf"(?r)(?<=[^{_HYPHENS}\s])\s").search(text, cut):
                cut = gap.start()
            yield self.join_broken_words(text[:cut])
            held = text[cut:]
        yield self.join_broken_words(held)

    def respellings(self, word: str) -> list[str]:
        """The other keys that a query word may stand for, the closest first. None of them loses a character."""
        forms = [word, self.normalize(word)]
        if self.phrases:
            forms += [JOINER.join(form.split()) for form in forms]
        if not word.isascii():
            forms = [key for form in forms for key in (form, *(unicodedata.normalize(n, form) for n in ("NFC", "NFD")))]
        return list(dict.fromkeys(forms))[1:]


def _joint(found: Any) -> str:
    """What is left of a break. The hyphen is the word's own before a capital, or in a word that has another."""
    start, stop = found.span()
    before, after = found.string[max(0, start - _BREAK_REACH) : start], found.string[stop : stop + _BREAK_REACH]
    is_compound = pattern(r"(?r)\p{L}-\p{L}+").match(before) or pattern(r"\p{L}+-\p{L}").match(after)
    is_name = after[0].isupper() and not before[-1].isupper()
    return found[0][0] if is_compound or is_name else ""


def _may_hold_address(text: str) -> bool:
    return "/" in text or "@" in text or "www." in text


def _segment(word: str) -> list[str]:
    """Cuts a run of Chinese, Japanese, Thai and the like into words, with ICU's dictionaries."""
    if not pattern(UNSPACED).search(word):
        return [word]
    from icu4py.breakers import WordBreaker  # noqa: PLC0415 (5 ms)

    return [piece for piece in WordBreaker(word, "und") if piece[0].isalnum()]
