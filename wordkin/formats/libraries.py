"""To and from other libraries' objects. Each gets its own copy of W, which it is free to change."""

from typing import TYPE_CHECKING, Any

import numpy as np

from wordkin.arrays import Ints
from wordkin.errors import BadInput
from wordkin.formats.vector_file import Ngrams, Rows, VectorFile
from wordkin.manifest import HashedNgrams
from wordkin.version import Version

if TYPE_CHECKING:
    import torch

# ruff: noqa: PLC0415 (each takes over a second to import, and gensim may not be installed)

_ROWS_AT_ONCE = 10_000


def to_torch(version: Version, freeze: bool) -> "torch.nn.Embedding":
    import torch

    return torch.nn.Embedding.from_pretrained(torch.from_numpy(np.array(version.matrix)), freeze=freeze)


def to_gensim(version: Version) -> Any:
    from gensim.models import KeyedVectors

    keyed = KeyedVectors(version.dim)
    keyed.index_to_key, keyed.vectors = list(version.vocabulary.all), np.array(version.matrix)
    keyed.key_to_index = {word: row for row, word in enumerate(keyed.index_to_key)}
    # gensim writes words in the order of their counts, and makes up falling ones for a file that has none.
    keyed.expandos["count"] = np.arange(len(version), 0, -1) if version.counts is None else np.array(version.counts)
    return keyed


def from_gensim(given: Any) -> VectorFile:
    """Of a `KeyedVectors`, or of a model that has one. Those of `FastText` bring their n-grams."""
    keyed = getattr(given, "wv", given)
    if not hasattr(keyed, "index_to_key"):
        raise BadInput(
            f"Vectors are imported from a path or from gensim's KeyedVectors, not from a {type(given).__name__}."
        )
    # Rows that gensim has set aside for keys to come have None.
    rows = np.array([row for row, key in enumerate(keyed.index_to_key) if key is not None], np.int64)
    counts = keyed.expandos.get("count", ())
    are_real = len(counts) == len(rows) and not np.array_equal(counts, np.arange(len(rows), 0, -1))
    if are_real:  # a vocabulary that was updated is no longer in their order
        rows = np.argsort(-counts.astype(np.int64), kind="stable")

    def block(rows: Ints) -> Rows:
        keys = [str(keyed.index_to_key[row]).encode(errors="surrogatepass") for row in rows]
        return Rows(keys, keyed.vectors[rows].astype(np.float32), counts[rows].astype(np.int64) if are_real else None)

    blocks = (block(rows[start : start + _ROWS_AT_ONCE]) for start in range(0, len(rows), _ROWS_AT_ONCE))
    file = VectorFile("gensim", len(rows), keyed.vector_size, blocks)
    if not getattr(keyed, "bucket", 0):
        return file
    hashing = HashedNgrams(shortest=keyed.min_n, longest=keyed.max_n)
    return file._replace(ngrams=Ngrams(hashing, keyed.vectors_ngrams.astype(np.float32, copy=False)))
