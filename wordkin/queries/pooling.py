"""One vector for a text: its known words, pooled, with frequent words weighted down (Arora et al., 2017).

Weight decay shortens rare words' vectors and folds them onto the chief axes, yet those words are what tells texts apart. So a
version that had decay stores a whitening. Its words are pooled as unit vectors, weighted by their information too, and the sum is whitened.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, chain, filterfalse, pairwise
from typing import Literal, NamedTuple

import numpy as np

from wordkin.arrays import Floats, Ints, normalized
from wordkin.errors import Advice, BadInput, NoKnownWords
from wordkin.queries.view import View
from wordkin.system.cores import check_stop
from wordkin.text.keys import as_key
from wordkin.text.tokenizer import JOINER, Tokenizer

Text = str | Sequence[str | int]  # or a list of tokens, which are not cut any further
ForUnknown = Literal["error", "zero", "placeholder"]  # what a text with no known word gives

_HALF_WEIGHT = 1e-3  # a word with this share of the corpus weighs half as much as a rare one; the paper's value
_LONGEST_PHRASE = 4  # words, which is what training's two passes can join
_CHUNK, _TEXTS_AT_ONCE = 4096, 256  # rows gathered at once, and texts, which then stay in the cache
_WHITENED_WORDS = 30_000  # the most frequent
_RIDGE = 0.02  # a share of the mean variance, so that no empty axis blows up


class Pooled(NamedTuple):
    vectors: Floats  # a unit vector for each text
    tokens: int  # in all the texts
    unknown: list[int]  # the texts that have no known word


def pool(view: View, texts: Sequence[Text], unknown: ForUnknown = "error") -> Pooled:
    view.refuse_if_counts_are_hidden("An embedding")
    if unknown not in ("error", "zero", "placeholder"):
        raise BadInput(f"unknown is 'error', 'zero' or 'placeholder', and not {unknown!r:.60}.", option="unknown")
    vectors, total, reader = np.empty((len(texts), view.version.dim), np.float32), 0, _TokenReader(view)
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        tokens = reader.tokens(texts[start : start + _TEXTS_AT_ONCE])
        total += sum(map(len, tokens))
        vectors[start : start + len(tokens)] = normalized(_sums(view, reader, list(map(reader.with_phrases, tokens))))
    empty = np.flatnonzero(~vectors.any(1)).tolist()
    if empty and unknown == "error":
        listed = ", ".join(f"{at} ({texts[at][:30]!r})" for at in empty)
        raise NoKnownWords(
            f"A text has no embedding if it has no word that {view.ref} knows. These texts have none: {listed}.",
            empty,
            option="input",
            advice=Advice(action="allow_unknown_texts", model=view.ref),
        )
    for at in empty if unknown == "placeholder" else ():
        vectors[at] = normalized(_placeholder(str(texts[at]), view.version.dim))
    return Pooled(vectors, total, empty)


def known_rows(view: View, text: Text) -> list[int]:
    """Of the words and phrases that `pool` would find in it, in order."""
    reader = _TokenReader(view)
    return [row for row in map(reader.rows.__getitem__, reader.with_phrases(reader.tokens([text])[0])) if row >= 0]


def fit_whitening(vectors: Floats, counts: Ints) -> Floats:
    """It gives every axis the same variance over the corpus. It is symmetric, so an embedding stays on its version's own axes."""
    shares = counts[:_WHITENED_WORDS] / counts.sum()
    rows = normalized(vectors[:_WHITENED_WORDS]) * np.sqrt(shares * _weight(shares))[:, None]
    variances, axes = np.linalg.eigh(rows.T @ rows)
    return (axes / np.sqrt(variances / (variances.mean() or 1) + _RIDGE) @ axes.T).astype(np.float32)


def _weight(shares: Floats) -> Floats:
    return _HALF_WEIGHT / (_HALF_WEIGHT + shares)


def _sums(view: View, reader: "_TokenReader", texts: list[list[str]]) -> Floats:
    version, tokens = view.version, list(chain.from_iterable(texts))
    rows = np.fromiter(map(reader.rows.__getitem__, tokens), np.int64, len(tokens))
    weights = (rows >= 0).astype(float)  # so an unknown word adds nothing of the row that -1 stands for
    whitening = version.arrays.get("whitening")
    if version.counts is not None:
        weights *= _weight(version.counts[rows] / version.total_count)
        if whitening is not None:
            information = np.log(version.total_count / np.maximum(version.counts[rows], 1))
            weights *= information * version.arrays["search.scales"][rows]
    sums, starts, take = np.zeros((len(texts), version.dim)), [0, *accumulate(map(len, texts))], version.matrix.take
    for total, (start, stop) in zip(sums, pairwise(starts), strict=True):
        for at in range(start, stop, _CHUNK):
            part = slice(at, min(at + _CHUNK, stop))
            total += weights[part].dot(take(rows[part], 0))
    check_stop()
    if "ngram_vectors" in version.arrays:
        unseen = np.flatnonzero(rows < 0)
        entries = {token: view.lexicon.find(token) for token in {tokens[place] for place in unseen.tolist()}}
        for place, text in zip(unseen.tolist(), np.searchsorted(starts, unseen, "right") - 1, strict=True):
            if entry := entries[tokens[place]]:
                is_plain = whitening is None  # otherwise it counts as a word that was seen once
                sums[text] += entry.vector if is_plain else np.log(version.total_count) * normalized(entry.vector)
    return sums if whitening is None else sums @ whitening


class _Rows(dict[str, int]):
    """Each token's row, or -1. It is looked up once, however often it comes."""

    def __init__(self, view: View) -> None:
        self._row = view.lexicon.row

    def __missing__(self, token: str) -> int:
        self[token] = row = -1 if (found := self._row(token)) is None else found
        return row


class _TokenReader:
    """Reads texts as the version's corpus was read. The tokenizer sees each distinct chunk between spaces once."""

    def __init__(self, view: View) -> None:
        self.rows, self._version = _Rows(view), view.version
        self._seen: set[str] = set()
        self._pieces: dict[str, list[str]] = {}  # of each chunk that is not its own one token
        self._tokenizer = view.version.tokenizer
        # An import's tokenizer is not known: a key is taken as it is, and the rest is cut into words.
        if view.version.is_imported:
            self._tokenizer = replace(self._tokenizer, name="words", lowercase=False)

    def tokens(self, texts: Sequence[Text]) -> list[list[str]]:
        read = iter(self._split([text for text in texts if isinstance(text, str)]))
        return [next(read) if isinstance(text, str) else _as_tokens(text) for text in texts]

    def _split(self, texts: list[str]) -> list[list[str]]:
        tokenizer, pieces = self._tokenizer, self._pieces
        texts = [text.replace("\0", " ").encode(errors="replace").decode() for text in texts]
        if tokenizer.name == "korean" or (len(texts) == 1 and not self._version.is_imported):
            return list(map(tokenizer.split, texts))
        chunks = [tokenizer.join_broken_words(text).split() for text in texts]
        new = list(dict.fromkeys(filterfalse(self._seen.__contains__, chain.from_iterable(chunks))))
        self._seen.update(new)
        if self._version.is_imported:
            new = [chunk for chunk in new if self.rows[chunk] < 0]
        pieces |= {chunk: cut for chunk, cut in zip(new, _split_each(tokenizer, new), strict=False) if cut != [chunk]}
        return [
            text
            if pieces.keys().isdisjoint(text)
            else [token for chunk in text for token in pieces.get(chunk, (chunk,))]
            for text in chunks
        ]

    def with_phrases(self, tokens: list[str]) -> list[str]:
        if not self._version.tokenizer.phrases:
            return tokens
        joined, at, find = [], 0, self._version.vocabulary.find
        while at < len(tokens):
            lengths = range(min(_LONGEST_PHRASE, len(tokens) - at), 1, -1)
            length = next((n for n in lengths if find(JOINER.join(tokens[at : at + n])) is not None), 1)
            joined.append(JOINER.join(tokens[at : at + length]))
            at += length
        return joined


def _split_each(tokenizer: Tokenizer, chunks: list[str]) -> Iterable[list[str]]:
    """In one call, with a NUL between the chunks."""
    return (part.split() for part in " ".join(tokenizer.split(" \0 ".join(chunks))).split("\0"))


def _as_tokens(text: object) -> list[str]:
    if isinstance(text, bytes) or not isinstance(text, Iterable):
        raise BadInput(f"A text is a string or a list of tokens, and {text!r:.60} is neither.")
    return [token if type(token) is str else as_key(token) for token in text]


def _placeholder(text: str, dim: int) -> Floats:
    """From a hash alone, so that no upgrade of a random generator can change it."""
    return np.frombuffer(hashlib.shake_256(text.encode(errors="surrogatepass")).digest(2 * dim), "<i2") + 0.5
