"""Exact top k from the 4-bit codes: estimate every row, and rescore in float64 those that might belong.

For a unit query q that is rounded to 8 bits as q8, and a row `centre + coded + error`:

    q . row  <=  q . centre  +  |q - q8| (2 + |error|)  +  q8 . coded  +  |error|
                 '------------ `slack` ------------'       '--- the row's ceiling ---'

`reach` is the largest 2 + |error| of any row.
"""

from typing import NamedTuple

import numpy as np

from wordkin.arrays import Array, Floats, Ints
from wordkin.search.codes import BLOCK, GROUP, MIDDLE
from wordkin.search.estimates import TOGETHER, estimate_one, estimate_together, lowest_bit
from wordkin.search.ranking import GRAIN
from wordkin.system.simd import LANES, inline, kernel, non_allocating_kernel, prefetch

_WAITING = 1024  # rows of one query that can wait to be rescored; more would leave the nearest cache
_STRETCH = 1 << 18  # bytes of codes that stay in cache while every query of a batch passes over them
_AHEAD = 6  # rows fetched ahead of the one being rescored, which is about what hides the memory's delay
_LOWEST = -1e9  # under any score
_SCALE, _SHIFT, _BAR = range(3)


class _Rows(NamedTuple):
    vectors: Floats
    scales: Floats  # 1 / each row's length
    bias: Floats  # added to each row's cosine; empty where there is none


class _RoundedQueries(NamedTuple):
    levels: Array  # int8 [queries, padded dim]
    terms: Floats  # [queries, 3]: the scale and the shift of each estimate, and the bar that a ceiling must reach
    slack: Floats  # [queries]


class _Progress(NamedTuple):
    """What a scan has found so far, for each query."""

    rows: Ints  # [queries, k]: the best
    scores: Floats
    waiting: Ints  # [queries, _WAITING]: rows that may yet need rescoring
    waiting_ceilings: Floats
    waiting_count: Ints  # [queries]
    ceilings: Floats  # [TOGETHER, BLOCK]: of the block in hand
    hits: Ints  # [TOGETHER]: a bit for each of its rows that reaches the bar


@inline
def _bias(stored: _Rows, row: int) -> float:
    return stored.bias[row] if len(stored.bias) else 0.0


@inline
def _rescore(stored: _Rows, query: Floats, row: int, rows: Ints, scores: Floats) -> None:
    """Puts `row` in its place among the best so far, if it has one. Of two equal scores, the lower row comes first."""
    dot = 0.0
    for d in range(len(query)):
        dot += stored.vectors[row, d] * query[d]
    score, at = np.rint((dot * stored.scales[row] + _bias(stored, row)) / GRAIN) * GRAIN, len(rows)
    while at > 0 and (score > scores[at - 1] or (score == scores[at - 1] and row < rows[at - 1])):
        at -= 1
        if at + 1 < len(rows):
            rows[at + 1], scores[at + 1] = rows[at], scores[at]
        rows[at], scores[at] = row, score


@non_allocating_kernel
def _rescore_waiting(stored: _Rows, query: Floats, slack: float, progress: _Progress, q: int) -> None:
    """Rescores those of the query `q`'s waiting rows that the bar has not since passed."""
    waiting, ceilings, rows, scores = (
        progress.waiting[q],
        progress.waiting_ceilings[q],
        progress.rows[q],
        progress.scores[q],
    )
    left = 0
    for i in range(progress.waiting_count[q]):
        waiting[left] = waiting[i]
        left += ceilings[i] + slack >= scores[-1]
    for i in range(left):
        for d in range(0, len(query), LANES):
            prefetch(stored.vectors, waiting[min(i + _AHEAD, left - 1)] * len(query) + d)
        _rescore(stored, query, waiting[i], rows, scores)
    progress.waiting_count[q] = 0


@kernel
def _round_queries(queries: Floats, centre: Floats, reach: float, groups: int) -> _RoundedQueries:
    count = len(queries)
    rounded = _RoundedQueries(
        levels=np.zeros((count, groups * GROUP), np.int8), terms=np.empty((count, 3), np.float32), slack=np.empty(count)
    )
    for q in range(count):
        largest = 1e-30
        for x in queries[q]:
            largest = max(largest, abs(x))
        step, total, lost, slack = largest / 127, 0.0, 0.0, 1e-4  # which covers float32's rounding
        for d, x in enumerate(queries[q]):
            level = np.rint(x / step)
            rounded.levels[q, d] = level
            total, lost, slack = total + level, lost + (x - level * step) ** 2, slack + x * centre[d]
        rounded.terms[q, _SCALE], rounded.terms[q, _SHIFT] = step, -MIDDLE * total * step
        rounded.terms[q, _BAR] = _LOWEST
        rounded.slack[q] = slack + np.sqrt(lost) * reach
    return rounded


@kernel
def all_ceilings(centre: Floats, codes: Array, bounds: Floats, reach: float, queries: Floats, stop: int) -> Floats:
    """[queries, whole blocks of rows]: the most that each cosine can be."""
    count, groups, blocks = len(queries), codes.shape[1], -(-stop // BLOCK)
    levels, terms, slack = _round_queries(queries, centre, reach, groups)
    ceilings = np.empty((count, blocks * BLOCK), np.float32)
    ceiling, hits = np.empty(BLOCK, np.float32), np.empty(1, np.int32)
    for block in range(blocks):
        for q in range(count):
            estimate_one(codes, bounds, block, groups, levels, terms, q, ceiling, hits)
            own_slack = np.float32(slack[q])
            for lane in range(BLOCK):
                ceilings[q, block * BLOCK + lane] = ceiling[lane] + own_slack
    return ceilings


@kernel
def scan(
    vectors: Floats,
    scales: Floats,
    bias: Floats,
    centre: Floats,
    codes: Array,
    bounds: Floats,
    reach: float,
    queries: Floats,
    skip: Ints,
    denied: Array,
    order: Ints,
    ranges: Ints,
    stop: int,
    k: int,
) -> tuple[Ints, Floats]:
    """The best `k` rows for each query, and their scores. Places left over have the row -1.

    It reads the codes' places in `ranges`, each of which starts on a block. `order` has each place's row, or is empty
    where they are the same. Only rows before `stop` count.
    With a `bias`, the errors in `bounds` must have it added.
    It takes plain arrays, because Numba is slow to take in a record from Python.
    """
    count = len(queries)
    progress = _Progress(
        rows=np.full((count, k), -1),
        scores=np.full((count, k), _LOWEST),
        waiting=np.empty((count, _WAITING), np.int32),
        waiting_ceilings=np.empty((count, _WAITING), np.float32),
        waiting_count=np.zeros(count, np.int64),
        ceilings=np.empty((TOGETHER, BLOCK), np.float32),
        hits=np.empty(TOGETHER, np.int32),
    )
    rounded = _round_queries(queries, centre, reach, codes.shape[1])
    _pass(
        _Rows(vectors, scales, bias),
        codes,
        bounds,
        queries,
        rounded,
        progress,
        skip=skip,
        denied=denied,
        order=order,
        ranges=ranges,
        stop=stop,
    )
    return progress.rows, progress.scores


@non_allocating_kernel
def _pass(
    stored: _Rows,
    codes: Array,
    bounds: Floats,
    queries: Floats,
    rounded: _RoundedQueries,
    progress: _Progress,
    skip: Ints,
    denied: Array,
    order: Ints,
    ranges: Ints,
    stop: int,
) -> None:
    levels, terms, slack = rounded
    rows, scores, waiting, waiting_ceilings, waiting_count, ceilings, hits = progress
    groups, part, begin = codes.shape[1], 0, ranges[0, 0] // BLOCK
    stretch = max(1, _STRETCH // (groups * 4 * BLOCK))
    while part < len(ranges):
        first, end = 0, -(-ranges[part, 1] // BLOCK)
        while first < len(queries):
            width = TOGETHER if first + TOGETHER <= len(queries) else 1
            for block in range(begin, min(begin + stretch, end)):
                if width == 1:
                    found = estimate_one(codes, bounds, block, groups, levels, terms, first, ceilings, hits)
                else:
                    found = estimate_together(codes, bounds, block, groups, levels, terms, first, ceilings, hits)
                for i in range(width * found):
                    q, bits = first + i, hits[i]
                    while bits:
                        lane = lowest_bit(bits)
                        row, bits = block * BLOCK + lane, bits & (bits - 1)
                        row = order[row] if len(order) else row
                        if not 0 <= row < stop or (len(denied) and denied[row]) or _holds(skip[q], row):
                            continue
                        # A row that probably belongs is rescored now, to raise the bar. The rest wait, as the bar
                        # will have passed most of them by the end.
                        if ceilings[i, lane] - bounds[block, 1, lane] + _bias(stored, row) >= terms[q, _BAR]:
                            _rescore(stored, queries[q], row, rows[q], scores[q])
                        else:
                            waiting[q, waiting_count[q]] = row
                            waiting_ceilings[q, waiting_count[q]] = ceilings[i, lane]
                            waiting_count[q] += 1
                        if waiting_count[q] == _WAITING:
                            _rescore_waiting(stored, queries[q], slack[q], progress, q)
                        terms[q, _BAR] = scores[q, -1] - slack[q]
            first += width
        begin += stretch
        if begin >= end:
            part += 1
            begin = ranges[min(part, len(ranges) - 1), 0] // BLOCK
    for q in range(len(queries)):
        _rescore_waiting(stored, queries[q], slack[q], progress, q)


@inline
def _holds(rows: Ints, row: int) -> bool:
    found = False
    for other in rows:
        found |= other == row
    return found
