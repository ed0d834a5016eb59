"""A version as other libraries' objects. Each gets its own copy of W, which it is free to change."""

from typing import TYPE_CHECKING, Any

import numpy as np

from wordkin.version import Version

if TYPE_CHECKING:
    import torch

# ruff: noqa: PLC0415 (each takes over a second to import, and gensim may not be installed)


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
