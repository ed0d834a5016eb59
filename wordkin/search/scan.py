"""Exact top k from the 4-bit codes: estimate every row, and rescore in float64 those that might belong.

For a unit query q that is rounded to 8 bits as q8, and a row `centre + coded + error`:

    q . row  <=  q . centre  +  |q - q8| (2 + |error|)  +  q8 . coded  +  |error|
                 '------------ `slack` ------------'       '--- the row's ceiling ---'
"""

import numpy as np

from wordkin.arrays import Array, Floats, Ints
from wordkin.kernels.simd import LANES, inline, kernel, leaf, prefetch
from wordkin.search.codes import BLOCK, GROUP, MIDDLE
from wordkin.search.estimates import TOGETHER, estimate_one, estimate_together, lowest_bit
from wordkin.search.ranking import GRAIN

_WAITING = 1024  # rows of one query that can wait to be rescored
_STRETCH = 1 << 18  # bytes of codes that stay in cache while every query of a batch passes over them
_SCALE, _SHIFT, _BAR = range(3)


@inline
def _rescore(vectors: Floats, scales: Floats, query: Floats, row: int, rows: Ints, scores: Floats) -> None:
    """Puts `row` in its place among the best so far, if it has one. Of two equal scores, the lower row comes first."""
    dot = 0.0
    for d in range(len(query)):
        dot += vectors[row, d] * query[d]
    score, at = np.rint(dot * scales[row] / GRAIN) * GRAIN, len(rows)
    while at > 0 and (score > scores[at - 1] or (score == scores[at - 1] and row < rows[at - 1])):
        at -= 1
        if at + 1 < len(rows):
            rows[at + 1], scores[at + 1] = rows[at], scores[at]
        rows[at], scores[at] = row, score


@leaf
def _settle(
    vectors: Floats,
    scales: Floats,
    query: Floats,
    slack: float,
    waiting: Ints,
    ceilings: Floats,
    rows: Ints,
    scores: Floats,
) -> None:
    """Rescores the waiting rows that the bar has not since passed."""
    left = 0
    for i in range(len(waiting)):
        waiting[left] = waiting[i]
        left += ceilings[i] + slack >= scores[-1]
    for i in range(left):
        for d in range(0, len(query), LANES):
            prefetch(vectors, waiting[min(i + 6, left - 1)] * len(query) + d)
        _rescore(vectors, scales, query, waiting[i], rows, scores)


@inline
def _round_query(query: Floats, centre: Floats, worst_error: float, rounded: Array, terms: Floats) -> float:
    """Fills in the 8-bit query and its terms, and returns its slack."""
    largest = 1e-30
    for x in query:
        largest = max(largest, abs(x))
    step, levels, lost, slack = largest / 127, 0.0, 0.0, 1e-4  # which covers float32's rounding
    for d, x in enumerate(query):
        level = np.rint(x / step)
        rounded[d] = level
        levels, lost, slack = levels + level, lost + (x - level * step) ** 2, slack + x * centre[d]
    terms[_SCALE], terms[_SHIFT], terms[_BAR] = step, -MIDDLE * levels * step, -8
    return slack + np.sqrt(lost) * (2 + worst_error)


@kernel
def all_ceilings(
    centre: Floats, codes: Array, bounds: Floats, worst_error: float, queries: Floats, stop: int
) -> Floats:
    """[queries, whole blocks of rows]: the most that each cosine can be."""
    count, groups, blocks = len(queries), codes.shape[1], -(-stop // BLOCK)
    rounded, terms = np.zeros((count, groups * GROUP), np.int8), np.empty((count, 3), np.float32)
    slack = np.empty(count, np.float32)
    for q in range(count):
        slack[q] = _round_query(queries[q], centre, worst_error, rounded[q], terms[q])
    ceilings = np.empty((count, blocks * BLOCK), np.float32)
    ceiling, hits = np.empty(BLOCK, np.float32), np.empty(1, np.int32)
    for block in range(blocks):
        for q in range(count):
            estimate_one(codes, bounds, block, groups, rounded, terms, q, ceiling, hits)
            for lane in range(BLOCK):
                ceilings[q, block * BLOCK + lane] = ceiling[lane] + slack[q]
    return ceilings


@kernel
def scan(
    vectors: Floats,
    scales: Floats,
    centre: Floats,
    codes: Array,
    bounds: Floats,
    worst_error: float,
    queries: Floats,
    skip: Ints,
    denied: Array,
    start: int,
    stop: int,
    k: int,
) -> tuple[Ints, Floats]:
    """The best `k` of the rows `start:stop` for each query, and their scores. Places left over have the row -1."""
    count, groups = len(queries), codes.shape[1]
    rows, scores = np.full((count, k), -1), np.full((count, k), -4.0)
    rounded, terms, slack = (
        np.zeros((count, groups * GROUP), np.int8),
        np.empty((count, 3), np.float32),
        np.empty(count),
    )
    for q in range(count):
        slack[q] = _round_query(queries[q], centre, worst_error, rounded[q], terms[q])
    waiting, ceilings = np.empty((count, _WAITING), np.int32), np.empty((count, _WAITING), np.float32)
    waits, ceiling, hits = (
        np.zeros(count, np.int64),
        np.empty((TOGETHER, BLOCK), np.float32),
        np.empty(TOGETHER, np.int32),
    )
    state = rounded, terms, slack, waiting, ceilings, waits, ceiling, hits
    _pass(vectors, scales, codes, bounds, queries, skip, denied, start, stop, rows, scores, state)
    return rows, scores


@leaf
def _pass(
    vectors: Floats,
    scales: Floats,
    codes: Array,
    bounds: Floats,
    queries: Floats,
    skip: Ints,
    denied: Array,
    start: int,
    stop: int,
    rows: Ints,
    scores: Floats,
    state: tuple[Array, ...],
) -> None:
    rounded, terms, slack, waiting, ceilings, waits, ceiling, hits = state
    groups, end = codes.shape[1], -(-stop // BLOCK)
    stretch = max(1, _STRETCH // (groups * 4 * BLOCK))
    for begin in range(start // BLOCK, end, stretch):
        first = 0
        while first < len(queries):
            width = TOGETHER if first + TOGETHER <= len(queries) else 1
            for block in range(begin, min(begin + stretch, end)):
                if width == 1:
                    found = estimate_one(codes, bounds, block, groups, rounded, terms, first, ceiling, hits)
                else:
                    found = estimate_together(codes, bounds, block, groups, rounded, terms, first, ceiling, hits)
                for i in range(width * found):
                    q, bits = first + i, hits[i]
                    while bits:
                        lane = lowest_bit(bits)
                        row, bits = block * BLOCK + lane, bits & (bits - 1)
                        if row >= stop or (len(denied) and denied[row]) or _holds(skip[q], row):
                            continue
                        # A row that probably belongs is rescored now, to raise the bar. The rest wait, as the bar
                        # will have passed most of them by the end.
                        if ceiling[i, lane] - bounds[block, 1, lane] >= terms[q, _BAR]:
                            _rescore(vectors, scales, queries[q], row, rows[q], scores[q])
                        else:
                            waiting[q, waits[q]], ceilings[q, waits[q]] = row, ceiling[i, lane]
                            waits[q] += 1
                        if waits[q] == _WAITING:
                            _settle(vectors, scales, queries[q], slack[q], waiting[q], ceilings[q], rows[q], scores[q])
                            waits[q] = 0
                        terms[q, _BAR] = scores[q, -1] - slack[q]
            first += width
    for q in range(len(queries)):
        _settle(vectors, scales, queries[q], slack[q], waiting[q, : waits[q]], ceilings[q], rows[q], scores[q])


@inline
def _holds(rows: Ints, row: int) -> bool:
    found = False
    for other in rows:
        found |= other == row
    return found
