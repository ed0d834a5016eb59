"""Load gensim's own format and answer once: python -m benchmarks.peers.gensim_query FILE FEATURE WORD..."""

import sys
from functools import cached_property
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors, Word2Vec

from benchmarks.features import FEATURES


class Peer:
    """gensim, with FAISS for batches. Each part is set up when it is first needed."""

    def __init__(self, path):
        self.keyed, self._path = KeyedVectors.load(str(path), mmap="r"), Path(path)
        self.keyed.vectors = np.asarray(self.keyed.vectors)  # a plain array is quicker to index

    @cached_property
    def frequent(self):
        return int((self.keyed.expandos["count"] >= 50).sum())

    @cached_property
    def network(self):
        network = Word2Vec(vector_size=self.keyed.vector_size)
        network.wv, network.syn1neg = self.keyed, np.asarray(np.load(self._path.with_suffix(".npy"), "r"))
        return network

    @cached_property
    def flat(self):
        import faiss

        flat = faiss.IndexFlatIP(self.keyed.vector_size)
        flat.add(self.keyed.get_normed_vectors())
        return flat

    def batch(self, words):
        scores, rows = self.flat.search(np.array([self.keyed.get_vector(word, norm=True) for word in words]), 11)
        return [
            [(self.keyed.index_to_key[row], score) for row, score in zip(*found, strict=True)]
            for found in zip(rows[:, 1:].tolist(), scores[:, 1:].tolist(), strict=True)
        ]


if __name__ == "__main__":
    print(FEATURES[sys.argv[2]].peer(Peer(sys.argv[1]), sys.argv[3:]))
