"""Blocks to token ids, which are spilled to a file so that memory follows the vocabulary and not the corpus."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from wordkin.arrays import Ints
from wordkin.system.cores import ordered_map
from wordkin.system.simd import kernel
from wordkin.text.tokenizer import Tokenizer
from wordkin_trainer.corpus.chunks import Chunked, Chunker
from wordkin_trainer.corpus.sources import Block
from wordkin_trainer.corpus.tokens import DROPPED, LINE_END, expand
from wordkin_trainer.ranks import ProcessGroup

_END = "\0"  # text never holds one


@dataclass
class EncodedCorpus:
    """A corpus as ids, numbered by first appearance."""

    tokens: Ints  # memory-mapped
    ids: dict[str, int]
    counts: Ints

    @property
    def words(self) -> list[str]:
        return list(self.ids)


class _Encoder:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self.ids: dict[str, int] = defaultdict(count().__next__, {_END: LINE_END})
        self._tokenizer, self._chunker = tokenizer, Chunker()
        self._starts = self._pieces = np.zeros(0, np.int32)  # the chunk c is `pieces[starts[c] : starts[c + 1]]`
        self._dictionary: Any = None  # the last block's, which the next may share
        self._numbers: Ints = np.zeros(0, np.int32)

    def cut(self, block: Block) -> Any:
        """The part of the work that frees the GIL."""
        if not isinstance(block, str):
            return block.dictionary_encode()
        if self._tokenizer.name == "korean":  # a morpheme's reading depends on its neighbours
            return self._tokenizer.split(block.replace("\n", _END))
        return self._chunker.split(block)

    def encode(self, cut: Any) -> Ints:
        if isinstance(cut, list):
            return self._number(cut)
        if isinstance(cut, Chunked):
            return self._from_chunks(cut)
        if self._dictionary is None or cut.dictionary.buffers()[1].address != self._dictionary.buffers()[1].address:
            self._dictionary, self._numbers = cut.dictionary, self._number_as_typed(cut.dictionary.to_pylist())
        codes = cut.indices.fill_null(len(self._numbers) - 1).to_numpy()
        tokens = self._numbers[codes]
        return tokens[tokens != DROPPED]

    def _number_as_typed(self, words: list[str]) -> Ints:
        """With a line end in one further place."""
        if not self._tokenizer.keeps_tokens_as_typed:
            words = list(map(self._tokenizer.normalize, words))
        numbers = np.append(np.full(len(words), DROPPED, np.int32), np.int32(LINE_END))
        numbers[:-1][list(map(bool, words))] = self._number(list(filter(None, words)))  # an empty string is no token
        return numbers

    def _number(self, words: list[str]) -> Ints:
        return np.fromiter(map(self.ids.__getitem__, words), np.int32, len(words))

    def _from_chunks(self, cut: Chunked) -> Ints:
        if cut.afresh:
            self._starts, self._pieces = np.array([0, 1], np.int32), np.array([LINE_END], np.int32)
        marked = self._number(self._tokenizer.split(cut.new))
        ends = np.flatnonzero(marked == LINE_END)
        self._starts = np.append(self._starts, len(self._pieces) + ends - np.arange(len(ends))).astype(np.int32)
        self._pieces = np.append(self._pieces, marked[marked != LINE_END])
        return expand(np.zeros(0, np.int32), cut.chunks, self._starts, self._pieces)[1]


def agree_on_ids(corpus: EncodedCorpus, group: ProcessGroup) -> None:
    """Gives every rank the same ids, and the counts of the whole corpus."""
    shares = [text.decode().split(_END)[:-1] for text in group.gather_bytes(_END.join([*corpus.ids, ""]).encode())]
    ids: dict[str, int] = {}
    places = [np.array([ids.setdefault(word, len(ids)) for word in words], np.int32) for words in shares]
    counts = np.zeros(len(ids), np.int64)
    for place, own in zip(places, group.gather(corpus.counts), strict=True):
        counts[place] += own
    renumber(corpus.tokens, places[group.rank])
    corpus.ids, corpus.counts = ids, counts


def renumber(tokens: Ints, numbers: Ints) -> bool:
    """In place. Returns whether any line then has two words."""
    return _renumber(tokens, np.append(numbers, LINE_END).astype(np.int32))


@kernel
def _renumber(tokens: Ints, numbers: Ints) -> bool:
    on_line = most = 0
    for at in range(len(tokens)):
        number = tokens[at] = numbers[tokens[at]]
        on_line = (on_line + (number >= 0)) * (number != LINE_END)
        most = max(most, on_line)
    return most > 1


def encode(blocks: Iterable[Block], tokenizer: Tokenizer, spill_in: Path) -> EncodedCorpus:
    encoder = _Encoder(tokenizer)
    ids, counts = encoder.ids, np.zeros(1, np.int64)
    with tempfile.TemporaryFile(dir=spill_in) as spill:
        for tokens in map(encoder.encode, ordered_map(encoder.cut, blocks, threads=1, ahead=2)):
            if len(counts) < len(ids):  # the last place takes the line ends
                counts = np.concatenate([counts[:-1], np.zeros(len(ids), np.int64)])
            _tally(tokens, counts)
            spill.write(tokens.data)
        spill.write(np.int32(LINE_END).tobytes())
        spill.flush()
        tokens = np.asarray(np.memmap(spill, np.int32, "r+"))
    del ids[_END]
    ids.default_factory = None  # type: ignore[attr-defined]
    return EncodedCorpus(tokens, ids, counts[: len(ids)])


@kernel
def _tally(tokens: Ints, counts: Ints) -> None:
    for token in tokens:
        counts[token] += 1
