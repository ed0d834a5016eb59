"""The step of the hierarchical softmax, made quick.

Nearly every path starts through the same few nodes. Those are scored for a whole tile by matrix products, as shared
negatives are, and take one summed step, so threads seldom fight over them. The deeper nodes are taken one by one.
"""

from typing import NamedTuple

from numpy import float32, uint64

from wordkin.arrays import Floats, Ints
from wordkin.system.simd import LANES, inline, load, non_allocating_kernel, span, splat, store
from wordkin_trainer.engines.cpu.products import multiply, transpose
from wordkin_trainer.engines.cpu.rows import RowType, dot, load_row, plus, prefetch_row, store_row
from wordkin_trainer.engines.cpu.steps import (
    Matrices,
    loss_and_steps,
    mean_of_bag,
    rows_to_fetch,
    step_bag,
    step_output,
)
from wordkin_trainer.engines.tiling import example_at
from wordkin_trainer.sampling.sampler import Examples


class Paths(NamedTuple):
    """The word `w` has the turns `turns[starts[w] : starts[w + 1]]`, and leaves the top nodes at `deep_starts[w]`."""

    starts: Ints
    deep_starts: Ints
    turns: Ints  # with room to read a whole vector from any of them


class Scratch(NamedTuple):
    """One thread's working memory. `width` is the padded length of a row."""

    hidden: Floats  # [tile, width]: the mean of each bag
    hidden_step: Floats  # [tile, width]
    shared: Floats  # [top, width]: the top nodes' rows
    shared_transposed: Floats  # [width, top]
    shared_step: Floats  # [top, width]
    scores: Floats  # [tile, top], and then their steps
    visits: Floats  # [tile, top]: the example's paths that pass the node
    ones: Floats  # [tile, top]: those of them that take its side 1
    packed: Floats  # room for the two operands of a product in bfloat16
    deep_turns: Ints  # of one example
    deep_scores: Floats
    deep_weights: Floats
    upcoming_rows: Ints  # rows that the next tile needs


@inline
def _top_loss_and_steps(scratch: Scratch, rate: float) -> float:
    """The loss of a side 1 is that of a side 0, less the score."""
    scores, ones, gain = scratch.scores, scratch.ones, float32(0)
    for k in range(scores.size):
        gain += ones.flat[k] * scores.flat[k]
    loss = loss_and_steps(scores, scratch.visits, scores.size, rate, float32(1))
    for k in range(scores.size):
        scores.flat[k] += rate * ones.flat[k]
    return loss - gain


@inline
def _list_deep_turns(paths: Paths, outputs: Ints, start: int, stop: int, turns: Ints) -> int:
    size = 0
    for at in span(start, stop):
        first, end = paths.deep_starts[outputs[at]], paths.starts[outputs[at] + 1]
        for part in span(0, (end - first) // LANES + 1):
            store(turns, size + part * LANES, load(paths.turns, first + part * LANES))
        size += end - first
    return size


@non_allocating_kernel
def train_tiles(
    matrices: Matrices,
    paths: Paths,
    examples: Examples,
    tiles: int,
    run_bits: int,
    dim: int,
    learning_rate: float,
    scratch: Scratch,
    row_type: RowType,
) -> float:
    """Takes one step for each tile, and returns the summed loss."""
    w_in, w_out, _, damp_out = matrices
    input_starts, inputs, output_starts, outputs = examples
    hidden, hidden_step, shared, shared_step = scratch.hidden, scratch.hidden_step, scratch.shared, scratch.shared_step
    scores, packed, upcoming = scratch.scores, scratch.packed, scratch.upcoming_rows
    turns, deep_scores = scratch.deep_turns, scratch.deep_scores
    count, size, top = len(input_starts) - 1, len(hidden), min(len(shared), len(w_out))
    rate, loss = float32(learning_rate), 0.0
    for tile in range(tiles):
        for node in span(0, top):
            store_row(shared, node, load_row(w_out, node, row_type))
        transpose(scratch.shared_transposed, shared)
        for k in span(0, scores.size // LANES):
            store(scratch.visits, k * LANES, splat(0))
            store(scratch.ones, k * LANES, splat(0))

        # Each example's hidden vector, and its ways through the top nodes.
        slots = 0
        for slot in span(0, size):
            slots += example_at(tile, slot, tiles, run_bits) < count
        for slot in span(0, slots):
            example = example_at(tile, slot, tiles, run_bits)
            store_row(
                hidden, slot, mean_of_bag(w_in, inputs, input_starts[example], input_starts[example + 1], row_type)
            )
            for at in span(output_starts[example], output_starts[example + 1]):
                for place in span(paths.starts[outputs[at]], paths.deep_starts[outputs[at]]):
                    node = uint64(paths.turns[place] >> 1)
                    scratch.visits[slot, node] += 1
                    scratch.ones[slot, node] += paths.turns[place] & 1

        # The top nodes, as three products.
        found = rows_to_fetch(input_starts, inputs, min(tile + 1, tiles - 1), tiles, size, run_bits, True, upcoming)
        multiply(scores, hidden, False, scratch.shared_transposed, dim, packed, (w_in, upcoming[:found], row_type))
        loss += _top_loss_and_steps(scratch, rate)
        multiply(shared_step, scores, True, hidden, slots, packed, (w_in, upcoming[:0], row_type))
        multiply(hidden_step, scores, False, shared, len(shared), packed, (w_in, upcoming[:0], row_type))
        for node in span(0, top):
            step_output(matrices, node, load_row(shared_step, node, row_type))

        # Each example's deeper nodes, and its whole step onto its bag.
        for slot in span(0, slots):
            example = example_at(tile, slot, tiles, run_bits)
            mean, step = load_row(hidden, slot, row_type), load_row(hidden_step, slot, row_type)
            pairs = _list_deep_turns(paths, outputs, output_starts[example], output_starts[example + 1], turns)
            for pair in span(0, pairs):
                sign = float32(1 - 2 * (turns[pair] & 1))
                deep_scores[pair] = sign * dot(mean, load_row(w_out, turns[pair] >> 1, row_type))
            newest = outputs[output_starts[min(example + 2, count)] - 1]  # the next example's other rows are in cache
            for place in span(paths.deep_starts[newest], paths.starts[newest + 1]):
                prefetch_row(w_out, paths.turns[place] >> 1, row_type)
            loss += loss_and_steps(deep_scores, scratch.deep_weights, pairs, rate, float32(1))
            for pair in span(0, pairs):
                node, pull = uint64(turns[pair] >> 1), float32(1 - 2 * (turns[pair] & 1)) * deep_scores[pair]
                output = load_row(w_out, node, row_type)
                step = plus(step, pull, output)
                store_row(w_out, node, plus(output, pull * damp_out[node], mean))
            step_bag(matrices, inputs, input_starts[example], input_starts[example + 1], step)
    return loss
