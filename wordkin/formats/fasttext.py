"""Reads fastText's own model format, `.bin`, with its n-grams. The file is read once, forwards, so it may be compressed.

It has a header, a dictionary, an input matrix with a row for each word and then for each bucket of n-grams, and an output
matrix, which is passed over. A word's vector is the mean of its own row and those of its n-grams' buckets.
"""

import io
import os
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wordkin.arrays import Array, Floats, Ints
from wordkin.errors import BadInput, TooLarge
from wordkin.formats.vector_file import LARGEST, MAX_DIM, MAX_ROWS, Ngrams, Rows, VectorFile
from wordkin.manifest import HashedNgrams
from wordkin.store.version_folder import map_array, npy_header
from wordkin.system.cores import cores, ordered_map
from wordkin.system.disk import replacing
from wordkin.system.limits import MAX_TOKEN, check_memory, check_unpacked
from wordkin.system.simd import kernel
from wordkin.text.packing import BLOCK, Member, unpacking
from wordkin.text.subwords import hash_ngrams

_HEADER, _MATRIX = struct.Struct("<14id3i2q"), struct.Struct("<?2q")
_ENTRY = re.compile(rb"([^\0]*+)\0(.{8}).|.+", re.DOTALL)  # a word with its count and its kind, or what is left over
_AFTER_WORD = 10  # bytes of an entry
_VERSIONS, _SUPERVISED, _LONGEST_NGRAM = (11, 12), 3, 32
_END_OF_SENTENCE = b"</s>"  # a word that has no n-grams
_NUMBERS_AT_ONCE = 1 << 20
_hash_ngrams = kernel(hash_ngrams)


class _Header(NamedTuple):
    words: int
    buckets: int
    dim: int
    ngrams: HashedNgrams


class _Reader:
    def __init__(self, member: Member) -> None:
        self.name, self._stream, self._ahead, self._taken = member.name, member.stream, b"", 0
        raw = member.stream.raw
        self._size = os.fstat(raw.fileno()).st_size if isinstance(raw, io.FileIO) else None  # unknown if it is packed

    def damaged(self, cause: str) -> BadInput:
        return BadInput(f"{self.name} is a fastText model that is cut short or damaged: {cause}.")

    def require(self, count: int) -> None:
        """That so many more bytes can be there, before any of them is read."""
        if self._size is not None and self._taken + count > self._size:
            raise self.damaged(
                f"by its sizes it needs {self._taken + count:,} bytes or more, and it has {self._size:,}"
            )
        check_unpacked(self.name, self._taken + count)

    def take(self, count: int, *, or_fewer: bool = False) -> bytes:
        data, self._ahead = self._ahead[:count], self._ahead[count:]
        with unpacking(self.name):
            data += self._stream.read(count - len(data))
        if len(data) < count and not (or_fewer and data):
            raise self.damaged("it ends too soon")
        self._taken += len(data)
        return data

    def put_back(self, data: bytes) -> None:
        self._ahead, self._taken = data + self._ahead, self._taken - len(data)

    def blocks(self, count: int) -> Iterator[bytes]:
        for start in range(0, count, BLOCK):
            yield self.take(min(BLOCK, count - start))

    def skip(self, count: int) -> None:
        self.require(count)
        for _ in self.blocks(count) if self._size is None else ():
            pass


def open_fasttext(member: Member, workspace: Path) -> VectorFile:
    """Both parts of the input matrix go to files in `workspace`, so neither is ever in memory."""
    reader = _Reader(member)
    header = _read_header(reader)
    words, buckets, dim, ngrams = header
    reader.require(words * _AFTER_WORD + 4 * dim * (words + buckets))
    keys, counts = _read_dictionary(reader, words)
    if _matrix_shape(reader) != (words + buckets, dim):
        raise reader.damaged("its input matrix has another shape than its header gives")
    reader.require(4 * dim * (words + buckets) + _MATRIX.size + 4 * dim * words)
    own_rows, bucket_rows = workspace / "own_rows.npy", workspace / "ngram_vectors.npy"
    for path, rows in ((own_rows, words), (bucket_rows, buckets)):
        with replacing(path, sync=False) as file:
            file.write(npy_header("<f4", (rows, dim)))
            for block in reader.blocks(4 * rows * dim):
                if path is bucket_rows and not np.abs(np.frombuffer(block, "<f4")).max() < LARGEST:
                    raise reader.damaged("an n-gram has a number that is NaN, infinite or beyond 1e30")
                file.write(block)
    if _matrix_shape(reader) != (words, dim):
        raise reader.damaged("its output matrix has another shape than its header gives")
    reader.skip(4 * words * dim)
    rows_of_words = _composed(header, keys, counts, map_array(own_rows), map_array(bucket_rows))
    for_unseen = Ngrams(ngrams, bucket_rows) if ngrams["longest"] else None
    return VectorFile("fasttext", words, dim, rows_of_words, ngrams=for_unseen)


def _read_header(reader: _Reader) -> _Header:
    _, version, dim, *_, model, buckets, shortest, longest, _, _, entries, words, labels, _, pruned = _HEADER.unpack(
        reader.take(_HEADER.size)
    )
    if version not in _VERSIONS:
        raise reader.damaged(f"its format has the number {version}, and not 11 or 12")
    if pruned >= 0:
        raise _quantised(reader)
    if model == _SUPERVISED or labels:
        raise BadInput(
            f"{reader.name} is a supervised fastText model, which is a classifier. Import one of word vectors."
        )
    if not (0 < words == entries and buckets >= 0 and dim > 0 and shortest >= 0 and 0 <= longest <= _LONGEST_NGRAM):
        raise reader.damaged("its header has sizes that can't be")
    if dim > MAX_DIM or max(words, buckets) > MAX_ROWS:
        claim = f"{words:,} words and {buckets:,} buckets of dim {dim:,}"
        raise TooLarge(f"{reader.name} claims {claim}. The limits are {MAX_ROWS:,} and {MAX_DIM:,}.")
    return _Header(words, buckets, dim, HashedNgrams(shortest=shortest, longest=longest if buckets else 0))


def _quantised(reader: _Reader) -> BadInput:
    return BadInput(
        f"{reader.name} is a quantised fastText model, as a .ftz file is. Import the .bin that it was made from."
    )


def _matrix_shape(reader: _Reader) -> tuple[int, int]:
    is_quantised, rows, columns = _MATRIX.unpack(reader.take(_MATRIX.size))
    if is_quantised:
        raise _quantised(reader)
    return rows, columns


def _read_dictionary(reader: _Reader, words: int) -> tuple[list[bytes], Ints]:
    check_memory(f"{reader.name}, at {words:,} words,", 250 * words, "Import a smaller model.")
    keys, counts = list[bytes](), list[bytes]()
    while len(keys) < words:
        data = reader.take(BLOCK, or_fewer=True)
        if not (entries := [entry for entry in _ENTRY.findall(data)[: words - len(keys)] if entry[1]]):
            raise reader.damaged("its dictionary ends too soon")
        keys += [key for key, _ in entries]
        counts.append(b"".join([count for _, count in entries]))
        reader.put_back(data[sum(len(key) + _AFTER_WORD for key, _ in entries) :])
    return keys, np.frombuffer(b"".join(counts), "<i8")


def _composed(header: _Header, keys: list[bytes], counts: Ints, own: Floats, buckets: Floats) -> Iterator[Rows]:
    def compose(start: int) -> Rows:
        part = slice(start, start + step)
        # A key that is too long is left out later, so it needs no n-grams.
        marked = [b"" if key == _END_OF_SENTENCE or len(key) > 4 * MAX_TOKEN else b"<%s>" % key for key in keys[part]]
        starts, vectors = np.cumsum([0, *map(len, marked)]), own[part].copy()
        text = np.frombuffer(b"".join(marked), np.uint8)
        _add_ngrams(vectors, text, starts, buckets, header.ngrams["shortest"], header.ngrams["longest"])
        return Rows(keys[part], vectors, counts[part])

    step = max(1, _NUMBERS_AT_ONCE // header.dim)
    yield from ordered_map(compose, range(0, header.words, step), cores())


@kernel
def _add_ngrams(vectors: Floats, text: Array, starts: Ints, buckets: Floats, shortest: int, longest: int) -> None:
    """Makes each row the mean of itself and the buckets of its word, which is `text[starts[row] : starts[row + 1]]`."""
    found = np.empty(np.diff(starts).max() * longest, np.int64)
    for row in range(len(vectors)):
        count = _hash_ngrams(text[starts[row] : starts[row + 1]], shortest, longest, len(buckets), found)
        vector = vectors[row]
        for bucket in found[:count]:
            for d in range(len(vector)):
                vector[d] += buckets[bucket, d]
        vector /= np.float32(count + 1)
