"""One vector for a text: its known words, pooled, with frequent words weighted down (Arora et al., 2017)."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from wordkin.arrays import Floats
from wordkin.errors import BadInput
from wordkin.search.codes import unit
from wordkin.text.tokenizer import JOINER, Tokenizer

if TYPE_CHECKING:
    from wordkin.model import Model

_HALF_WEIGHT = 1e-3  # a word with this share of the corpus weighs half as much as a rare one
_LONGEST_PHRASE = 4


def pool(model: "Model", texts: Sequence[str]) -> tuple[Floats, int]:
    """A unit vector for each text, and the number of tokens in them all."""
    pooled, total = np.zeros((len(texts), model.dim)), 0
    for at, text in enumerate(texts):
        tokens = _tokens(model, text)
        total += len(tokens)
        if model.lexicon.tokenizer.phrases:
            tokens = _join_phrases(model, tokens)
        found = model.lexicon.rows(tokens)
        for start in range(0, len(found), 4096):
            rows = np.array([row for row in found[start : start + 4096] if row is not None], int)
            shares = np.zeros(len(rows)) if model.counts is None else model.counts[rows] / model.total_count
            pooled[at] += (_HALF_WEIGHT / (_HALF_WEIGHT + shares)) @ model.matrix[rows]
        if "ngram_vectors" in model.arrays:
            unseen = (model.lexicon.find(token) for token, row in zip(tokens, found, strict=True) if row is None)
            pooled[at] += sum(entry.vector for entry in unseen if entry)
    for at in np.flatnonzero(~pooled.any(1)).tolist():
        raise BadInput(f"Text {at}, {texts[at][:60]!r}, has no word that {model.ref} knows, so it has no embedding.")
    return unit(pooled).astype(np.float32), total


def _tokens(model: "Model", text: str) -> list[str]:
    text = text.replace("\0", " ").encode(errors="replace").decode()
    if "imported" not in model.manifest:
        return model.lexicon.tokenizer.split(text)
    # Its tokenizer is not known: what is a key is taken as it is, and the rest is cut into words.
    words = Tokenizer(lowercase=False).split
    return [word for chunk in text.split() for word in ([chunk] if chunk in model else words(chunk))]


def _join_phrases(model: "Model", tokens: list[str]) -> list[str]:
    joined, at, find = [], 0, model.lexicon.keys.find
    while at < len(tokens):
        lengths = range(min(_LONGEST_PHRASE, len(tokens) - at), 1, -1)
        length = next((n for n in lengths if find(JOINER.join(tokens[at : at + n])) is not None), 1)
        joined.append(JOINER.join(tokens[at : at + length]))
        at += length
    return joined
