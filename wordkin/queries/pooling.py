"""One vector for a text: its known words, pooled, with frequent words weighted down (Arora et al., 2017)."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Floats, normalized
from wordkin.errors import Advice, BadInput, NoKnownWords
from wordkin.queries.view import View
from wordkin.system.cores import check_stop
from wordkin.text.tokenizer import JOINER, Tokenizer

_HALF_WEIGHT = 1e-3  # a word with this share of the corpus weighs half as much as a rare one; the paper's value
_LONGEST_PHRASE = 4  # words, which is what training's two passes can join
_CHUNK = 4096  # rows gathered at once, so that a long text takes bounded memory


class Pooled(NamedTuple):
    vectors: Floats  # a unit vector for each text
    tokens: int  # in all the texts
    placeholders: list[int]  # the texts that have no known word


def pool(view: View, texts: Sequence[str], *, placeholders: bool = False) -> Pooled:
    """A text with no known word is an error, or with `placeholders` gets a vector that means nothing."""
    view.refuse_if_counts_are_hidden("An embedding")
    version = view.version
    pooled, total = np.zeros((len(texts), version.dim)), 0
    for at, text in enumerate(texts):
        check_stop()
        tokens = _tokens(view, text)
        total += len(tokens)
        if version.tokenizer.phrases:
            tokens = _join_phrases(view, tokens)
        found = view.lexicon.rows(tokens)
        for start in range(0, len(found), _CHUNK):
            rows = np.array([row for row in found[start : start + _CHUNK] if row is not None], int)
            shares = np.zeros(len(rows)) if version.counts is None else version.counts[rows] / version.total_count
            pooled[at] += (_HALF_WEIGHT / (_HALF_WEIGHT + shares)) @ version.matrix[rows]
        if "ngram_vectors" in version.arrays:
            unseen = (view.lexicon.find(token) for token, row in zip(tokens, found, strict=True) if row is None)
            pooled[at] += sum(entry.vector for entry in unseen if entry)
    empty = np.flatnonzero(~pooled.any(1)).tolist()
    if empty and not placeholders:
        listed = ", ".join(f"{at} ({texts[at][:30]!r})" for at in empty)
        raise NoKnownWords(
            f"A text has no embedding if it has no word that {version.ref} knows. These texts have none: {listed}.",
            empty,
            option="input",
            advice=Advice(action="allow_placeholders", model=version.ref),
        )
    for at in empty:
        pooled[at] = _placeholder(texts[at], version.dim)
    return Pooled(normalized(pooled).astype(np.float32), total, empty)


def _placeholder(text: str, dim: int) -> Floats:
    """From a hash alone, so that no upgrade of a random generator can change it."""
    return np.frombuffer(hashlib.shake_256(text.encode(errors="surrogatepass")).digest(2 * dim), "<i2") + 0.5


def _tokens(view: View, text: str) -> list[str]:
    if not isinstance(text, str):
        raise BadInput(f"A text is a string, and {text!r:.60} is not.")
    text = text.replace("\0", " ").encode(errors="replace").decode()
    if not view.version.is_imported:
        return view.version.tokenizer.split(text)
    # Its tokenizer is not known: what is a key is taken as it is, and the rest is cut into words.
    words = Tokenizer(lowercase=False, rules=view.version.tokenizer.rules).split
    return [
        word for chunk in text.split() for word in ([chunk] if view.lexicon.row(chunk) is not None else words(chunk))
    ]


def _join_phrases(view: View, tokens: list[str]) -> list[str]:
    joined, at, find = [], 0, view.version.vocabulary.find
    while at < len(tokens):
        lengths = range(min(_LONGEST_PHRASE, len(tokens) - at), 1, -1)
        length = next((n for n in lengths if find(JOINER.join(tokens[at : at + n])) is not None), 1)
        joined.append(JOINER.join(tokens[at : at + length]))
        at += length
    return joined
