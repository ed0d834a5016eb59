"""Reads word2vec's binary and text formats, GloVe, fastText's `.vec` and Parquet. The content tells which a file is."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wordkin.arrays import Floats, Ints
from wordkin.errors import BadInput, TooLarge
from wordkin.system.cores import cores, ordered_map
from wordkin.tables.reader import PARQUET
from wordkin.tables.table import find_columns
from wordkin.text.decoding import decode
from wordkin.text.packing import Member

MAX_ROWS, MAX_DIM = 100_000_000, 16_384
_LONGEST_LINE = 1 << 20
_OTHER_KINDS = {
    rb"\x80[\x02-\x05]": "a Python pickle, which is never opened here. In gensim, write it with save_word2vec_format",
    rb"\xba\x16O/": "fastText's own model format. Import the .vec file that fastText writes beside it",
    rb"\x93NUMPY": "a NumPy array, which has no words. Write it in word2vec's text format",
}
_HEADER = re.compile(rb"\s*(\d+)[ \t]+(\d+)[ \t\r]*\n")
_NUMBER = re.compile(rb"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)
_STRAY_NUMBER = re.compile(rb"[ \t]-?\d+\.\d{2,}(e[-+]?\d+)?$")
_SAMPLE = 20  # lines that decide a file's shape


class Rows(NamedTuple):
    keys: list[bytes]  # in UTF-8, if they are sound
    vectors: Floats
    counts: Ints | None = None


class VectorFile(NamedTuple):
    format: str
    promised: int | None  # rows, by the header
    dim: int
    rows: Iterator[Rows]


def open_vectors(member: Member, encoding: str = "utf-8") -> VectorFile:
    file = _open_parquet(member) if member.starts_with(PARQUET) else _open_word2vec(member, encoding)
    if file.dim > MAX_DIM or (file.promised or 0) > MAX_ROWS:
        claim = f"{file.promised or 'its'} rows of dim {file.dim}"
        raise TooLarge(f"{member.name} claims {claim}. The limits are {MAX_ROWS:,} and {MAX_DIM:,}.")
    return file


def _open_word2vec(member: Member, encoding: str) -> VectorFile:
    name, blocks = member.name, member.blocks()
    head = next(blocks, b"")
    for magic, kind in _OTHER_KINDS.items():
        if re.match(magic, head):
            raise BadInput(f"{name} is {kind}.")
    blocks, is_binary = chain([head], blocks), _is_binary(head)
    if not is_binary:
        blocks = (text.encode(errors="surrogateescape") for text in decode(name, blocks, encoding, "surrogateescape"))
    head = next(blocks, b"")
    header = _HEADER.match(head)
    body = head[header.end() if header else 0 :]
    lines = [line for line in body.split(b"\n", _SAMPLE)[:_SAMPLE] if line.strip()]
    promised, dim = (int(header[1][:20]), int(header[2][:20])) if header else (None, _dim_of(name, lines))
    if not dim:
        raise BadInput(f"{name} is not a vector file: each line should be a word and its numbers, parted by spaces.")
    rest = chain([body], blocks)
    if is_binary:
        rows = _binary_rows(name, rest, dim)
        return VectorFile("word2vec-binary", promised, dim, rows if encoding == "utf-8" else _recoded(rows, encoding))
    chunks = _whole_lines(name, rest, 1 + header[0].count(b"\n") if header else 1)
    is_sure = bool(header) or all(b"\t" in line for line in lines)
    parsed = ordered_map(partial(_text_rows, name, dim, is_sure), chunks, cores())
    return VectorFile("word2vec-text" if header else "glove", promised, dim, iter(parsed))


def _dim_of(name: str, lines: list[bytes]) -> int:
    """With no header, a key ends at a tab, or else where the numbers start on most lines."""
    if all(b"\t" in line.strip() for line in lines):
        lines = [b"key " + line.strip().partition(b"\t")[2] for line in lines]
    widths = Counter(map(_numbers_at_end, lines))
    dim = max(widths, key=lambda width: (widths[width], -width), default=0)
    rows = [line.split()[-dim:] for line in lines]
    if dim > 2 and len(rows) > 2 and all(row[0].isdigit() and not any(map(bytes.isdigit, row[1:])) for row in rows):
        raise BadInput(
            f"{name} has a whole number after every word, which may be part of the key. Say where keys end: with a "
            "tab, or with a first line that has the number of rows and the dim."
        )
    return dim


def _recoded(blocks: Iterator[Rows], encoding: str) -> Iterator[Rows]:
    for keys, vectors, _ in blocks:
        yield Rows([key.decode(encoding, "surrogateescape").encode(errors="surrogateescape") for key in keys], vectors)


def _open_parquet(member: Member) -> VectorFile:
    """As Wordkin exports it: the columns `word` and `vector`, and `count` if there are counts."""
    import pyarrow as pa  # noqa: PLC0415 (37 ms)
    import pyarrow.parquet as pq  # noqa: PLC0415

    from wordkin.tables.parquet import as_strings, is_list, parquet_errors  # noqa: PLC0415

    with parquet_errors(member.name):
        file = pq.ParquetFile(member.stream)
        names = file.schema_arrow.names
        word, vector = (names[place] for place in find_columns(member.name, names, ["word", "vector"]))
        first = next(file.iter_batches(1, columns=[vector], use_threads=False), None)
    if first is None or not is_list(first[vector].type) or not (dim := len(first[vector][0].as_py() or ())):
        raise BadInput(f"{member.name} has no list of numbers in the first row of its column {vector!r}.")

    def rows() -> Iterator[Rows]:
        with parquet_errors(member.name):
            for batch in file.iter_batches(max(1, (1 << 20) // dim), use_threads=False):
                if batch[vector].value_lengths().unique().to_pylist() != [dim]:
                    raise BadInput(f"{member.name} has vectors of different lengths. The first has {dim} numbers.")
                numbers = batch[vector].flatten().cast(pa.float32()).to_numpy(zero_copy_only=False).reshape(-1, dim)
                keys = as_strings(batch[word]).fill_null("").cast(pa.binary()).to_pylist()
                has_counts = "count" in names and not batch["count"].null_count
                yield Rows(keys, numbers, batch["count"].cast(pa.int64()).to_numpy() if has_counts else None)

    return VectorFile("parquet", file.metadata.num_rows, dim, rows())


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
            yield Rows([key[:-1].lstrip(b"\n") for key in spaced], numbers.view("<f4"))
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


def _text_rows(name: str, dim: int, is_dim_sure: bool, chunk: tuple[int, list[bytes]]) -> Rows:
    """The last `dim` fields of a line are its numbers, so a key may hold spaces."""
    import pyarrow as pa  # noqa: PLC0415 (37 ms)
    import pyarrow.compute as pc  # noqa: PLC0415

    lines = pa.array([line for line in map(bytes.rstrip, chunk[1]) if line], pa.binary()).view(pa.string())
    fields = pc.ascii_split_whitespace(lines, max_splits=dim, reverse=True)
    if len(fields.values) == len(lines) * (dim + 1):
        keys = [key.lstrip(b" \t") for key in pc.list_element(fields, 0).view(pa.binary()).to_pylist()]
        is_number = pa.array(np.tile(np.arange(dim + 1) > 0, len(lines)))
        with suppress(pa.ArrowInvalid, UnicodeError), np.errstate(over="ignore"):
            if not _has_surplus(keys, is_dim_sure):
                values = fields.values.filter(is_number).cast(pa.float64()).to_numpy()
                return Rows(keys, values.astype(np.float32).reshape(-1, dim))
    for number, line in enumerate(chunk[1], chunk[0]):
        key, found = b" ".join(line.split()[:-dim]), _numbers_at_end(line)
        if line.strip() and (found < dim or _has_surplus([key], is_dim_sure=False)):
            raise BadInput(f"{name}, line {number}: a word and {dim} numbers were expected, and it ends in {found}.")
    raise BadInput(f"{name} has something that is not a number, in the lines from {chunk[0]}.")


def _has_surplus(keys: list[bytes], is_dim_sure: bool) -> bool:
    """Whether keys end in what is really a number of the vector.

    Where a header or a tab gives the dim, `release 10.04` is a key, unless every key ends so and the header is wrong.
    """
    strays = map(_STRAY_NUMBER.search, keys)
    return len(keys) > 1 and all(strays) if is_dim_sure else any(strays)
