"""A sample of the planted-topic grid: the share of neighbours in topic, against gensim's, as the mean of three seeds."""

import random
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from benchmarks.measure import THREADS
from tests.harness.planted import GRID, gensim_purity, mean_of_seeds, wordkin_purity
from tests.harness.staleness import StaleEngine

CELLS = 40


def _gaps(cell):
    theirs = mean_of_seeds(gensim_purity, cell)
    return mean_of_seeds(wordkin_purity, cell) - theirs, mean_of_seeds(
        wordkin_purity, cell, engine=StaleEngine
    ) - theirs


def stability(bench):
    bench.section("Planted topics")
    # The cells on which gensim takes minutes are left out.
    cells = [cell for cell in GRID if cell.words * min(cell.window + 1, cell.line) * cell.negatives <= 120_000]
    cells = random.Random(2).sample(cells, CELLS)
    with ProcessPoolExecutor(THREADS) as pool:
        gaps = np.array(list(pool.map(_gaps, cells)))
    for what, own in zip(("CPU engine", "With a GPU's staleness"), gaps.T, strict=True):
        note = f"mean {own.mean():+.3f}; worst {own.min():+.3f}, at {cells[own.argmin()]}"
        bench.row(what, f"{np.count_nonzero(own >= -0.05)} of {CELLS} cells within 0.05 of gensim", note=note)
