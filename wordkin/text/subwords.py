"""Character n-grams: Wordkin's own, which are looked up, and fastText's, which are hashed."""

import unicodedata
from typing import Any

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


def hash_ngrams(marked: Any, shortest: int, longest: int, buckets: int, found: Any) -> int:
    """Writes the bucket of each n-gram of `marked`, the UTF-8 of `<word>`, to `found`, and returns how many there are.

    The hash is fastText's: 32-bit FNV-1a, of bytes taken as signed. An import compiles this function with Numba.
    """
    count, size = 0, len(marked)
    for start in range(size):
        if marked[start] & 0xC0 == 0x80:  # inside a character
            continue
        hashed, characters = 2166136261, 0
        for at in range(start, size):
            byte = int(marked[at])
            hashed = (hashed ^ (byte | 0xFFFFFF00 if byte > 127 else byte)) * 16777619 & 0xFFFFFFFF
            if at + 1 < size and marked[at + 1] & 0xC0 == 0x80:
                continue
            characters += 1
            if characters > longest:
                break
            is_lone_mark = characters == 1 and (start == 0 or at + 1 == size)
            if characters >= shortest and not is_lone_mark:
                found[count] = hashed % buckets
                count += 1
    return count
