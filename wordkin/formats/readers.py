"""Opens a file of vectors as what its content shows it to be, and reads word2vec's formats, GloVe and `.vec`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wordkin.errors import BadInput, TooLarge
from wordkin.formats.vector_file import MAX_DIM, MAX_ROWS, NUMBER, Rows, VectorFile, is_header, not_vectors
from wordkin.options import ImportOptions, TableOptions
from wordkin.system.cores import cores, ordered_map
from wordkin.tables.reader import PARQUET, open_table, open_text
from wordkin.tables.table import Table
from wordkin.text.decoding import decode
from wordkin.text.packing import Member

_LONGEST_LINE = 1 << 20
_OTHER_KINDS = {
    rb"\x80[\x02-\x05]": "a Python pickle, which is never opened here. Load it in gensim, and pass that to wordkin.import_vectors",
    rb'(?s).{4}\0{4}\{\s*"': "a safetensors file, which has no words. Write its words and rows in word2vec's text format",
    rb"\x93NUMPY": "a NumPy array, which has no words. Write it in word2vec's text format",
}
_HEADER = re.compile(rb"\s*(\d+)[ \t]+(\d+)[ \t\r]*\n")
_NUMBER = re.compile(NUMBER.pattern.encode(), re.IGNORECASE)
_STRAY_NUMBER = re.compile(rb"[ \t]-?\d+\.\d{2,}(e[-+]?\d+)?$")
_SAMPLE = 20  # lines that decide a file's shape


def open_vectors(member: Member, options: ImportOptions = ImportOptions()) -> VectorFile:  # noqa: B008 (a tuple)
    if member.starts_with(PARQUET) or member.is_workbook or options.key_column or options.vector_column:
        table = open_table(member, TableOptions(options.encoding, null_values=()), least_width=2)
        file = _open_table(member.name, table, options)
    else:
        file = _open_word2vec(member, options)
    if file.dim > MAX_DIM or (file.promised or 0) > MAX_ROWS:
        claim = f"{file.promised or 'its'} rows of dim {file.dim}"
        raise TooLarge(f"{member.name} claims {claim}. The limits are {MAX_ROWS:,} and {MAX_DIM:,}.")
    return file


def _open_table(name: str, table: Table | Iterator[str], options: ImportOptions) -> VectorFile:
    from wordkin.formats.vector_tables import open_vector_table  # noqa: PLC0415 (Arrow, 37 ms)

    if not isinstance(table, Table):
        raise not_vectors(name)
    return open_vector_table(table, options)


def _open_word2vec(member: Member, options: ImportOptions) -> VectorFile:
    name, blocks, encoding = member.name, member.blocks(), options.encoding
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
    if not header and not _is_glove(lines):
        text = decode(name, chain([head], blocks))
        return _open_table(name, open_text(name, text, TableOptions(null_values=()), least_width=2), options)
    promised, dim = (int(header[1][:20]), int(header[2][:20])) if header else (None, _dim_of(name, lines))
    if not dim:
        raise not_vectors(name)
    rest = chain([body], blocks)
    if is_binary:
        rows = _binary_rows(name, rest, dim)
        return VectorFile("word2vec-binary", promised, dim, rows if encoding == "utf-8" else _recoded(rows, encoding))
    chunks = _whole_lines(name, rest, 1 + header[0].count(b"\n") if header else 1)
    is_sure = bool(header) or all(b"\t" in line for line in lines)
    parsed = ordered_map(partial(_text_rows, name, dim, is_sure), chunks, cores())
    return VectorFile("word2vec-text" if header else "glove", promised, dim, iter(parsed))


def _is_glove(lines: list[bytes]) -> bool:
    """Whether the lines are words and their numbers. Any other text is left to the reader of tables."""
    rows = [line.decode(errors="replace").replace("\t", " ").split(" ") for line in map(bytes.rstrip, lines)]
    if not rows or is_header(rows[0], rows[:2][-1]) or not all(map(_numbers_at_end, lines[:2])):
        return False
    are_floats = all(NUMBER.fullmatch(row[0]) and not row[0].isdecimal() for row in rows)
    return not (are_floats or all(re.match(rb'".*"\s', line) for line in lines))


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
