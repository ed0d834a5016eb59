"""The step of `model.session_network`, made quick.

A tile of examples shares one set of negatives, so nearly all of the work is three matrix products. Every score is a
cosine, so each row's step is first made square to the row, and then divided by its length.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from wordkin.arrays import Floats, Ints
from wordkin.system.simd import inline, non_allocating_kernel, span
from wordkin_trainer.engines.cpu.products import multiply, transpose
from wordkin_trainer.engines.cpu.rows import Row, RowType, dot, load_row, plus, scaled, store_row
from wordkin_trainer.engines.tiling import example_at
from wordkin_trainer.sampling.sampler import Examples


class Items(NamedTuple):
    """With features, the item `i` is made of the rows `parts[starts[i] : starts[i + 1]]` of `w`, its own first."""

    w: Floats
    starts: Ints  # empty without features
    parts: Ints
    damping: Floats  # each row's factor on the rate


class Scratch(NamedTuple):
    """One thread's working memory. `width` is the padded length of a row."""

    hidden: Floats  # [tile, width]: each session's unit vector
    hidden_step: Floats  # [tile, width]
    shared: Floats  # [shared, width]: the negatives' unit vectors
    shared_transposed: Floats  # [width, shared]
    shared_step: Floats  # [shared, width]
    scores: Floats  # [tile, shared], and then their steps
    packed: Floats  # room for the two operands of a product in bfloat16
    inverse_lengths: Floats  # [tile]: of each session's sum
    true_scores: Floats  # [tile], and then their steps
    upcoming_rows: Ints  # rows that the next tile needs


@inline
def _inverse_length(row: Row) -> float:
    return float32(1) / np.sqrt(dot(row, row) + float32(1e-20))


@inline
def _features(items: Items, item: int) -> tuple[int, int, float]:
    """Their places in `parts`, and the weight of each."""
    if not len(items.starts):
        return 0, 0, float32(0)  # type: ignore[return-value]
    start, stop = items.starts[item] + 1, items.starts[item + 1]
    return start, stop, float32(1) / np.sqrt(float32(max(stop - start, 1)))


@inline
def _load_item(items: Items, item: int, row_type: RowType) -> Row:
    row, (start, stop, weight) = load_row(items.w, item, row_type), _features(items, item)
    for at in span(start, stop):
        row = plus(row, weight, load_row(items.w, items.parts[at], row_type))
    return row


@inline
def _take_step(items: Items, item: int, size: float, step: Row, row_type: RowType) -> None:
    """`size * step` is for the item's unit vector."""
    w, vector, (start, stop, weight) = items.w, _load_item(items, item, row_type), _features(items, item)
    inverse = _inverse_length(vector)
    square_to_it = plus(step, -dot(step, vector) * inverse * inverse, vector)
    store_row(w, item, plus(load_row(w, item, row_type), size * inverse, square_to_it))
    for at in span(start, stop):
        row = uint64(items.parts[at])
        store_row(w, row, plus(load_row(w, row, row_type), size * inverse * weight * items.damping[row], square_to_it))


@inline
def _exp(x: float) -> float:
    """For x from -40 to 0, as exp(x / 64)^64, which vectorises."""
    t = x * float32(1 / 64)
    e = float32(1) + t * (float32(1) + t * (float32(1 / 2) + t * (float32(1 / 6) + t * float32(1 / 24))))
    for _ in range(6):
        e *= e
    return e  # type: ignore[return-value]


@inline
def _loss_and_steps(scores: Floats, true_scores: Floats, slots: int, scale: float, rate: float) -> float:
    """Returns the summed cross-entropy, and replaces each cosine by its step down that loss."""
    loss = float32(0)
    for slot in span(0, slots):
        row, true = scores[slot], _exp(scale * (true_scores[slot] - float32(1)))
        total = true
        for k in range(len(row)):
            row[k] = _exp(scale * (row[k] - float32(1)))  # no cosine is over 1, so this can't overflow
            total += row[k]
        factor = -rate * scale / total
        for k in range(len(row)):
            row[k] *= factor
        true_scores[slot] = rate * scale + factor * true
        loss += np.log(total / true)
    for slot in span(slots, len(scores)):
        for k in range(scores.shape[1]):
            scores[slot, k] = 0
    return loss  # type: ignore[return-value]


@non_allocating_kernel
def train_tiles(
    items: Items,
    examples: Examples,
    negatives: Ints,
    fading: Floats,
    dim: int,
    scale: float,
    learning_rate: float,
    scratch: Scratch,
    row_type: RowType,
) -> float:
    """Takes one step for each row of `negatives`, and returns the summed loss. `fading` weighs each place of a bag."""
    w, (input_starts, inputs, _, outputs) = items.w, examples
    hidden, hidden_step, shared, shared_step = scratch.hidden, scratch.hidden_step, scratch.shared, scratch.shared_step
    scores, true_scores, packed, upcoming = scratch.scores, scratch.true_scores, scratch.packed, scratch.upcoming_rows
    count, tiles, size, loss = len(outputs), len(negatives), len(hidden), 0.0
    for tile in range(tiles):
        for k in span(0, len(shared)):
            row = _load_item(items, negatives[tile, k], row_type)
            store_row(shared, k, scaled(_inverse_length(row), row))
        transpose(scratch.shared_transposed, shared)

        # Each session's vector, and its true item's cosine.
        slots = min(size, (count - 1 - tile) // tiles + 1)
        for slot in span(0, slots):
            example = example_at(tile, slot, tiles, 0)
            start, true = input_starts[example], _load_item(items, outputs[example], row_type)
            total = scaled(float32(0), true)
            for at in span(start, input_starts[example + 1]):
                row = _load_item(items, inputs[at], row_type)
                total = plus(total, fading[uint64(at - start)] * _inverse_length(row), row)
            inverse = scratch.inverse_lengths[slot] = _inverse_length(total)
            store_row(hidden, slot, scaled(inverse, total))
            true_scores[slot] = dot(total, true) * inverse * _inverse_length(true)

        # The negatives, as three products, during which the next tile's rows are fetched.
        following, found = min(tile + 1, tiles - 1), 0
        for slot in span(0, size):
            example = min(example_at(following, slot, tiles, 0), count - 1)
            upcoming[uint64(found)], found = outputs[example], found + 1
        multiply(scores, hidden, False, scratch.shared_transposed, dim, packed, (w, upcoming[:found], row_type))
        loss += _loss_and_steps(scores, true_scores, slots, float32(scale), float32(learning_rate))
        multiply(shared_step, scores, True, hidden, slots, packed, (w, negatives[following], row_type))
        multiply(hidden_step, scores, False, shared, len(shared), packed, (w, upcoming[:0], row_type))
        for k in span(0, len(shared)):
            _take_step(items, negatives[tile, k], float32(1), load_row(shared_step, k, row_type), row_type)

        # The true items' steps, and each session's step onto its bag.
        for slot in span(0, slots):
            example, pull = example_at(tile, slot, tiles, 0), true_scores[slot]
            session, true = load_row(hidden, slot, row_type), _load_item(items, outputs[example], row_type)
            step = plus(load_row(hidden_step, slot, row_type), pull * _inverse_length(true), true)
            step = scaled(scratch.inverse_lengths[slot], plus(step, -dot(step, session), session))
            _take_step(items, outputs[example], pull, session, row_type)
            start = input_starts[example]
            for at in span(start, input_starts[example + 1]):
                _take_step(items, inputs[at], fading[uint64(at - start)], step, row_type)
    return loss
