"""Reads word2vec's binary and text formats, GloVe and fastText's `.vec`. The content tells which a file is."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wordkin.arrays import Floats
from wordkin.errors import BadInput, TooLarge
from wordkin.system.cores import cores, ordered_map
from wordkin.text.files import decode

MAX_ROWS, MAX_DIM = 100_000_000, 16_384
_LONGEST_LINE = 1 << 20
_OTHER_KINDS = {
    rb"\x80[\x02-\x05]": "a Python pickle, which is never opened here. In gensim, write it with save_word2vec_format",
    rb"\xba\x16O/": "fastText's own model format. Import the .vec file that fastText writes beside it",
    rb"\x93NUMPY": "a NumPy array, which has no words. Write it in word2vec's text format",
    rb"PAR1": "a Parquet file. Write it in word2vec's text format",
}
_HEADER = re.compile(rb"\s*(\d+)[ \t]+(\d+)[ \t\r]*\n")
_NUMBER = re.compile(rb"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)
_STRAY_NUMBER = re.compile(rb"[ \t]-?\d+\.\d{2,}(e[-+]?\d+)?$")
Rows = tuple[list[bytes], Floats]


class VectorFile(NamedTuple):
    format: str
    promised: int | None  # rows, by the header
    dim: int
    rows: Iterator[Rows]


def open_vectors(name: str, blocks: Iterator[bytes]) -> VectorFile:
    head = next(blocks, b"")
    for magic, kind in _OTHER_KINDS.items():
        if re.match(magic, head):
            raise BadInput(f"{name} is {kind}.")
    blocks = chain([head], blocks)
    if not _is_binary(head):
        blocks = (text.encode(errors="surrogateescape") for text in decode(name, blocks, errors="surrogateescape"))
    head = next(blocks, b"")
    if header := _HEADER.match(head):
        promised, dim = int(header[1][:20]), int(header[2][:20])
    else:
        widths = Counter(_numbers_at_end(line) for line in head.split(b"\n", 20)[:20] if line.strip())
        promised, dim = None, widths.most_common(1)[0][0] if widths else 0
    if not dim:
        raise BadInput(f"{name} is not a vector file: each line should be a word and its numbers, parted by spaces.")
    if dim > MAX_DIM or (promised or 0) > MAX_ROWS:
        raise TooLarge(
            f"{name} claims {promised or 'its'} rows of dim {dim}. The limits are {MAX_ROWS:,} and {MAX_DIM:,}."
        )
    rest = chain([head[header.end() if header else 0 :]], blocks)
    if _is_binary(head):
        return VectorFile("word2vec-binary", promised, dim, _binary_rows(name, rest, dim))
    chunks = _whole_lines(name, rest, 1 + header[0].count(b"\n") if header else 1)
    rows = ordered_map(partial(_text_rows, name, dim), chunks, cores())
    return VectorFile("word2vec-text" if header else "glove", promised, dim, iter(rows))


def _numbers_at_end(line: bytes) -> int:
    fields = line.split()[1:][::-1]
    return next((at for at, field in enumerate(fields) if not _NUMBER.fullmatch(field)), len(fields))


def _is_binary(head: bytes) -> bool:
    """Whether there is a header, and after the first key come bytes that numbers in text would not have."""
    if not (header := _HEADER.match(head)):
        return False
    body, dim = head[header.end() :].lstrip(), int(header[2][:20])
    if _numbers_at_end(body.split(b"\n", 1)[0]) >= dim:
        return False
    return bool(re.search(rb"[^\t\n\r -~]", body.partition(b" ")[2][: 4 * dim]) or b"\0" in body)


def _binary_rows(name: str, blocks: Iterable[bytes], dim: int) -> Iterator[Rows]:
    size, rest = 4 * dim, b""
    row = re.compile(rb"([^ ]*+ ).{%d}|.+" % size, re.DOTALL)  # a key with its space, or else what is left over
    for block in blocks:
        data = rest + block
        spaced = list(filter(None, row.findall(data)))
        ends = np.cumsum(np.fromiter(map(len, spaced), int, len(spaced)) + size)
        if len(rest := data[ends[-1] if spaced else 0 :]) > _LONGEST_LINE:
            raise BadInput(f"{name} is damaged: a key runs on for more than {_LONGEST_LINE:,} bytes.")
        if spaced:
            numbers = sliding_window_view(np.frombuffer(data, np.uint8), size)[ends - size]
            yield [key[:-1].lstrip(b"\n") for key in spaced], numbers.view("<f4")
    if rest.strip():
        raise BadInput(f"{name} is cut short: it ends in the middle of a row.")


def _whole_lines(name: str, blocks: Iterable[bytes], number: int) -> Iterator[tuple[int, list[bytes]]]:
    """Runs of lines, each with the number of its first."""
    rest = b""
    for block in blocks:
        first, *lines = block.split(b"\n")
        *lines, rest = rest + first, *lines
        if len(rest) > _LONGEST_LINE:
            raise BadInput(f"{name}, line {number + len(lines)}: longer than {_LONGEST_LINE:,} bytes.")
        yield number, lines
        number += len(lines)
    yield number, [rest]


def _text_rows(name: str, dim: int, chunk: tuple[int, list[bytes]]) -> Rows:
    """The last `dim` fields of a line are its numbers, so a key may hold spaces."""
    import pyarrow as pa  # noqa: PLC0415 (37 ms)
    import pyarrow.compute as pc  # noqa: PLC0415

    lines = pa.array([line for line in map(bytes.rstrip, chunk[1]) if line], pa.binary()).view(pa.string())
    fields = pc.ascii_split_whitespace(lines, max_splits=dim, reverse=True)
    if len(fields.values) == len(lines) * (dim + 1):
        keys = [key.lstrip(b" \t") for key in pc.list_element(fields, 0).view(pa.binary()).to_pylist()]
        is_number = pa.array(np.tile(np.arange(dim + 1) > 0, len(lines)))
        with suppress(pa.ArrowInvalid, UnicodeError), np.errstate(over="ignore"):
            if not any(map(_STRAY_NUMBER.search, keys)) and not (len(keys) > 1 and all(map(_numbers_at_end, keys))):
                values = fields.values.filter(is_number).cast(pa.float64()).to_numpy()
                return keys, values.astype(np.float32).reshape(-1, dim)
    for number, line in enumerate(chunk[1], chunk[0]):
        if line.strip() and (found := _numbers_at_end(line)) != dim:
            raise BadInput(f"{name}, line {number}: a word and {dim} numbers were expected, and it ends in {found}.")
    raise BadInput(f"{name} has something that is not a number, in the lines from {chunk[0]}.")
