"""Blocks to token ids, which are spilled to a file so that memory follows the vocabulary and not the corpus."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.corpus.sources import Block
from trainer.examples import LINE_END, expand
from wordkin.arrays import Ints
from wordkin.cores import ordered_map
from wordkin.text.tokenizer import Tokenizer

_END = "\0"  # text never holds one


@dataclass
class Spelled:
    """A corpus as ids, numbered by first appearance."""

    tokens: Ints  # memory-mapped
    ids: dict[str, int]
    counts: Ints

    @property
    def words(self) -> list[str]:
        return list(self.ids)


class _Cut(NamedTuple):
    """A block as `chunks`, where the chunk `c` is the words `pieces[starts[c] : starts[c + 1]]`."""

    chunks: Ints
    uses: Ints  # of each chunk
    starts: Ints
    pieces: list[str]


def _cut(tokenizer: Tokenizer, block: Block) -> _Cut:
    if isinstance(block, str) and tokenizer.name == "korean":
        block = pa.array(tokenizer.split(block.replace("\n", _END)), pa.string())
    elif isinstance(block, str):
        return _cut_text(tokenizer, block)
    encoded = block.fill_null(_END).dictionary_encode()
    chunks, words = encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
    starts = np.cumsum([0, *map(bool, words)], dtype=np.int32)  # an empty string is not a token
    return _Cut(chunks, np.bincount(chunks, minlength=len(words)), starts, [tokenizer.normalize(w) for w in words if w])


def _cut_text(tokenizer: Tokenizer, text: str) -> _Cut:
    """Arrow splits at spaces and finds the distinct chunks, so the real tokenizer sees each of them only once."""
    spaced = pa.array([f"{_END} " + text.replace("\n", f" {_END} ")], pa.large_string())
    encoded = pc.ascii_split_whitespace(spaced).values.dictionary_encode()
    chunks, distinct = encoded.indices.to_numpy()[1:], encoded.dictionary.to_pylist()  # chunk 0 is the line end
    marked = np.array(tokenizer.split(f" {_END} ".join(["", *distinct[1:], ""])), object)
    marks = np.flatnonzero(marked == np.array(_END, object))
    starts = np.concatenate([[0], marks + 1 - np.arange(len(marks))]).astype(np.int32)
    return _Cut(chunks, np.bincount(chunks, minlength=len(distinct)), starts, np.delete(marked, marks[1:]).tolist())


def spell(blocks: Iterable[Block], tokenizer: Tokenizer, spill_in: Path, threads: int) -> Spelled:
    ids: dict[str, int] = defaultdict(count().__next__, {_END: LINE_END})
    counts = np.zeros(1, np.int64)
    threads = 1 if tokenizer.name == "korean" else min(threads, 4)  # Kiwi has its own; past 4, the GIL is the limit
    with tempfile.TemporaryFile(dir=spill_in) as spill:
        for cut in ordered_map(partial(_cut, tokenizer), blocks, threads):
            pieces = np.fromiter(map(ids.__getitem__, cut.pieces), np.int32, len(cut.pieces))
            if len(counts) < len(ids):  # the last place takes the line ends
                counts = np.concatenate([counts[:-1], np.zeros(len(ids), np.int64)])
            np.add.at(counts, pieces, np.repeat(cut.uses, np.diff(cut.starts)))
            spill.write(expand(np.zeros(0, np.int32), cut.chunks, cut.starts, pieces)[1].data)
        spill.write(np.int32(LINE_END).tobytes())
        spill.flush()
        tokens = np.asarray(np.memmap(spill, np.int32, "r+"))
    del ids[_END]
    ids.default_factory = None  # type: ignore[attr-defined]
    return Spelled(tokens, ids, counts[: len(ids)])
