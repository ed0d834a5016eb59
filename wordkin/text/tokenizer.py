"""Text to tokens. A version carries its tokenizer, so that queries are read as its corpus was."""

import unicodedata
from dataclasses import dataclass
from functools import cache
from typing import Any

from wordkin.text.korean import morphemes

JOINER = "_"  # between the words of a phrase
# Scripts that are written without spaces between words.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_RUN = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}\u200c\u200d]*"
_WORD = rf"{_RUN}(?:(?:['-]|(?<=\d)\.(?=\d)){_RUN})*"
_PLAIN_MARKS = {"\u2019": "'", "\u02bc": "'", "\u2010": "-", "\u2011": "-", "\u00ad": ""}


@cache
def pattern(source: str) -> Any:
    import regex  # noqa: PLC0415 (10 ms, and a query for a known word never needs it)

    return regex.compile(source)


@dataclass(frozen=True)
class Tokenizer:
    name: str = "words"
    lowercase: bool = True
    phrases: bool = False

    def normalize(self, text: str) -> str:
        if self.lowercase:
            text = text.lower()
        if self.name == "whitespace":
            return text
        for mark, plain in _PLAIN_MARKS.items():
            text = text.replace(mark, plain)
        return unicodedata.normalize("NFC", text)

    def split(self, text: str) -> list[str]:
        """The tokens of `text`. A NUL that stands between spaces is passed on, so callers can mark places with it."""
        text = self.normalize(text)
        if self.name == "whitespace":
            return text.split()
        if self.name == "korean":
            return morphemes(text)
        words: list[str] = pattern(_WORD + r"|\x00").findall(text)
        if text.isascii() or not pattern(UNSPACED).search(text):
            return words
        return [piece for word in words for piece in ((word,) if word.isascii() else _segment(word))]

    def respellings(self, word: str) -> list[str]:
        """The other keys that a query word may stand for, the closest first. None of them loses a character."""
        forms = [word, self.normalize(word)]
        if self.phrases:
            forms += [JOINER.join(form.split()) for form in forms]
        keys = [key for form in forms for key in (form, *(unicodedata.normalize(n, form) for n in ("NFC", "NFD")))]
        return list(dict.fromkeys(keys))[1:]


def _segment(word: str) -> list[str]:
    """Cuts a run of Chinese, Japanese, Thai and the like into words, with ICU's dictionaries."""
    if not pattern(UNSPACED).search(word):
        return [word]
    from icu4py.breakers import WordBreaker  # noqa: PLC0415 (5 ms)

    return [piece for piece in WordBreaker(word, "und") if piece[0].isalnum()]
