"""Character n-grams."""

import unicodedata

from wordkin.text.tokenizer import pattern

_LENGTHS = range(3, 7)
_LONGEST = 100  # characters of a word that count


def ngrams(word: str) -> list[str]:
    """The distinct runs of 3 to 6 characters of `<word>`. A Hangul syllable counts as its two or three jamo."""
    if not word.isascii():
        composed = unicodedata.normalize("NFC", word)
        word = pattern("[가-힣]+").sub(lambda run: unicodedata.normalize("NFD", run[0]), composed)
    marked = f"<{word[:_LONGEST]}>"
    return list(dict.fromkeys([marked[at : at + n] for n in _LENGTHS for at in range(len(marked) - n + 1)]))
