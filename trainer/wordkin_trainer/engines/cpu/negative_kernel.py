"""The step of `model.network`, made quick.

A tile of examples shares one set of negatives, each weighted so that the expected step is word2vec's. The negatives'
work, which is most of it, becomes three small matrix products that stay in cache.
"""

from typing import NamedTuple

from numpy import float32, uint64

from wordkin.arrays import Floats, Ints
from wordkin.system.simd import LANES, inline, non_allocating_kernel, span, splat, store
from wordkin_trainer.engines.cpu.products import multiply, transpose
from wordkin_trainer.engines.cpu.rows import RowType, add_to_row, dot, load_row, plus, store_row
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


class StepOptions(NamedTuple):
    dim: int
    blocks: int  # of W'
    negatives_per_pair: int
    run_bits: int
    outlier_weight: float
    inputs_slide: bool  # whether neighbouring examples' inputs are a sliding window
    outputs_slide: bool


class Scratch(NamedTuple):
    """One thread's working memory. `width` is the padded length of a row."""

    hidden: Floats  # [tile, width]: the mean of each bag
    hidden_step: Floats  # [tile, width]
    shared: Floats  # [shared, width]: the negatives' rows
    shared_transposed: Floats  # [width, shared]
    shared_step: Floats  # [shared, width]
    scores: Floats  # [tile, shared], and then their gradients
    weights: Floats  # [tile, shared]: how many of word2vec's negatives each score stands for
    packed: Floats  # room for the two operands of a product in bfloat16
    pair_scores: Floats  # [pairs]: the same for the true outputs
    pair_weights: Floats
    upcoming_rows: Ints  # rows that the next tile needs


@inline
def _weigh_negatives(
    weights: Floats, slot: int, outputs: Ints, start: int, stop: int, blocks: int, words: int, each: int
) -> None:
    """Spreads the `each` negatives of every output over the shared negatives in its block of W'."""
    shared = weights.shape[1]
    even = float32((stop - start) * each) / float32(shared) if blocks == 1 else float32(0)
    for k in span(0, shared // LANES):
        store(weights, slot * shared + k * LANES, splat(even))
    if blocks > 1:
        in_block = shared // blocks
        for at in span(start, stop):
            first = outputs[at] // words * in_block
            for k in span(first, first + in_block):
                weights[slot, k] = each / in_block


@non_allocating_kernel
def train_tiles(
    matrices: Matrices,
    examples: Examples,
    negatives: Ints,
    options: StepOptions,
    learning_rate: float,
    scratch: Scratch,
    row_type: RowType,
) -> float:
    """Takes one step for each row of `negatives`, and returns the summed loss."""
    w_in, w_out, _, damp_out = matrices
    input_starts, inputs, output_starts, outputs = examples
    hidden, hidden_step, shared, shared_step = scratch.hidden, scratch.hidden_step, scratch.shared, scratch.shared_step
    scores, weights, pair_scores, packed = scratch.scores, scratch.weights, scratch.pair_scores, scratch.packed
    upcoming = scratch.upcoming_rows
    count, tiles, size, run_bits = len(input_starts) - 1, len(negatives), len(hidden), options.run_bits
    blocks, words = options.blocks, len(w_out) // options.blocks
    rate, outlier_weight, loss = float32(learning_rate), float32(options.outlier_weight), 0.0
    for tile in range(tiles):
        for k in span(0, len(shared)):
            store_row(shared, k, load_row(w_out, negatives[tile, k], row_type))
        transpose(scratch.shared_transposed, shared)

        # Each example's hidden vector, and its true pairs' scores.
        slots = pairs = 0
        for slot in span(0, size):
            example, start, stop = uint64(example_at(tile, slot, tiles, run_bits)), 0, 0
            if example < count:
                mean = mean_of_bag(w_in, inputs, input_starts[example], input_starts[example + uint64(1)], row_type)
                store_row(hidden, slot, mean)
                start, stop, slots = output_starts[example], output_starts[example + uint64(1)], slot + 1
                for at in span(start, stop):
                    pair_scores[uint64(pairs)] = -dot(mean, load_row(w_out, outputs[at], row_type))
                    pairs += 1
            _weigh_negatives(weights, slot, outputs, start, stop, blocks, words, options.negatives_per_pair)
        loss += loss_and_steps(pair_scores, scratch.pair_weights, pairs, -rate, outlier_weight)

        # The negatives, as three products, during which the next tile's rows are fetched.
        following = min(tile + 1, tiles - 1)
        found = rows_to_fetch(input_starts, inputs, following, tiles, size, run_bits, options.inputs_slide, upcoming)
        multiply(
            scores, hidden, False, scratch.shared_transposed, options.dim, packed, (w_in, upcoming[:found], row_type)
        )
        loss += loss_and_steps(scores, weights, scores.size, rate, outlier_weight)
        multiply(shared_step, scores, True, hidden, slots, packed, (w_out, negatives[following], row_type))
        for k in span(0, len(shared)):
            step_output(matrices, negatives[tile, k], load_row(shared_step, k, row_type))
        found = rows_to_fetch(output_starts, outputs, following, tiles, size, run_bits, options.outputs_slide, upcoming)
        multiply(hidden_step, scores, False, shared, len(shared), packed, (w_out, upcoming[:found], row_type))

        # The true pairs' steps, and each example's whole step onto its bag.
        pairs = 0
        for slot in span(0, slots):
            example = uint64(example_at(tile, slot, tiles, run_bits))
            start, stop = output_starts[example], output_starts[example + uint64(1)]
            step = load_row(hidden_step, slot, row_type)
            for at in span(start, stop):
                step = plus(step, pair_scores[uint64(pairs + at - start)], load_row(w_out, outputs[at], row_type))
            step_bag(matrices, inputs, input_starts[example], input_starts[example + uint64(1)], step)
            mean = load_row(hidden, slot, row_type)
            for at in span(start, stop):
                row = uint64(outputs[at])
                add_to_row(w_out, row, mean, pair_scores[uint64(pairs)] * damp_out[row])
                pairs += 1
    return loss
