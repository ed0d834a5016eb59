"""The step of `wordkin_trainer.model.network`, made quick.

A tile of examples shares one set of negatives, each weighted so that the expected step is word2vec's. The negatives'
work, which is most of it, becomes three small matrix products that stay in cache.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from wordkin.arrays import Floats, Ints
from wordkin.kernels.loops import span
from wordkin.kernels.simd import LANES, inline, non_allocating_kernel, splat, store
from wordkin_trainer.engines.cpu.products import multiply, transpose
from wordkin_trainer.engines.cpu.rows import dot, load_row, plus, scaled, store_row
from wordkin_trainer.engines.tiling import MAX_STEP, OUTLIER, member
from wordkin_trainer.sampling.examples import Examples


class Scratch(NamedTuple):
    """One thread's working memory. `width` is the padded length of a row."""

    hidden: Floats  # [tile, width]: the mean of each bag
    hidden_step: Floats  # [tile, width]
    shared: Floats  # [shared, width]: the negatives' rows
    shared_t: Floats  # [width, shared]
    shared_step: Floats  # [shared, width]
    scores: Floats  # [tile, shared], and then their gradients
    weights: Floats  # [tile, shared]: how many of word2vec's negatives each score stands for
    spare: Floats  # room for the two operands of a product in bfloat16
    pair_scores: Floats  # [pairs]: the same for the true outputs
    pair_weights: Floats
    rows_soon: Ints  # rows that the next tile needs


@inline
def _limit(step: tuple[object, ...]) -> float:
    """The largest factor that keeps a step within MAX_STEP."""
    return float32(MAX_STEP) / np.sqrt(dot(step, step) + float32(1e-12))


@inline
def _push_down(scores: Floats, weights: Floats, count: int, rate: float, outliers: float) -> float:
    """Returns the weighted sum of -log sigmoid(-score), and replaces each score by its step down that loss."""
    loss, one = float32(0), float32(1)
    for k in range(count):
        x = scores.flat[k]
        t = min(abs(x), float32(16)) * float32(-1 / 32)
        e = one + t * (one + t * (float32(1 / 2) + t * float32(1 / 6)))
        for _ in range(5):
            e *= e  # exp(-|x|), as exp(t)^32
        log1p = e * (float32(0.99712) + e * (float32(-0.46999) + e * (float32(0.22428) + e * float32(-0.05840))))
        loss += weights.flat[k] * (max(x, float32(0)) + log1p)
        scores.flat[k] = (
            -rate * weights.flat[k] * (outliers if x > OUTLIER else one) * (one if x > 0 else e) / (one + e)
        )
    return loss  # type: ignore[return-value]


@inline
def _new_rows(starts: Ints, rows: Ints, tile: int, tiles: int, size: int, run: int, sliding: bool, out: Ints) -> int:
    """Lists the rows of a tile's examples, and returns how many there are.

    Where the rows are a `sliding` window, each example brings one that its neighbour didn't have: its last.
    """
    found, count = 0, len(starts) - 1
    for slot in span(0, size):
        example = min(member(tile, slot, tiles, run), count - 1)
        stop = starts[example + 1]
        for at in span(stop - 1 if sliding else starts[example], stop):
            out[uint64(found)] = rows[at]
            found += 1
    return found


@inline
def _weigh(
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
    w_in: Floats,
    w_out: Floats,
    damp_in: Floats,
    damp_out: Floats,
    examples: Examples,
    drawn: Ints,
    dim: int,
    blocks: int,
    negatives: int,
    run: int,
    rate: float,
    outliers: float,
    scratch: Scratch,
    like: tuple[int, ...],
) -> float:
    """Takes one step for each row of `drawn`, and returns the summed loss. `like` has an item for each 16 columns."""
    hidden, hidden_step, shared, shared_t, shared_step, scores, weights = scratch[:7]
    spare, pair_scores, pair_weights, rows_soon = scratch[7:]
    input_starts, inputs, output_starts, outputs = examples
    count, tiles, size, words = len(input_starts) - 1, len(drawn), len(hidden), len(w_out) // blocks
    rate32, outliers32, loss = float32(rate), float32(outliers), 0.0
    for tile in range(tiles):
        for k in span(0, len(shared)):
            store_row(shared, k, load_row(w_out, drawn[tile, k], like))
        transpose(shared_t, shared)

        slots = pairs = 0
        for slot in span(0, size):
            example, start, stop = member(tile, slot, tiles, run), 0, 0
            if example < count:
                start, stop = input_starts[example], input_starts[example + 1]
                mean = load_row(w_in, inputs[start], like)
                if stop - start > 1:
                    for at in span(start + 1, stop):
                        mean = plus(mean, 1, load_row(w_in, inputs[at], like))
                    mean = scaled(float32(1) / float32(stop - start), mean)
                store_row(hidden, slot, mean)
                start, stop, slots = output_starts[example], output_starts[example + 1], slot + 1
                for at in span(start, stop):
                    pair_scores[uint64(pairs)] = -dot(mean, load_row(w_out, outputs[at], like))
                    pairs += 1
            _weigh(weights, slot, outputs, start, stop, blocks, words, negatives)
        loss += _push_down(pair_scores, pair_weights, pairs, -rate32, outliers32)

        following = min(tile + 1, tiles - 1)
        soon = _new_rows(input_starts, inputs, following, tiles, size, run, run == 0, rows_soon)
        multiply(scores, hidden, False, shared_t, dim, spare, (w_in, rows_soon[:soon], like))
        loss += _push_down(scores, weights, scores.size, rate32, outliers32)
        multiply(shared_step, scores, True, hidden, slots, spare, (w_out, drawn[following], like))
        for k in span(0, len(shared)):
            row, step = uint64(drawn[tile, k]), load_row(shared_step, k, like)
            store_row(w_out, row, plus(load_row(w_out, row, like), min(damp_out[row], _limit(step)), step))
        soon = _new_rows(output_starts, outputs, following, tiles, size, run, blocks == 1, rows_soon)
        multiply(hidden_step, scores, False, shared, len(shared), spare, (w_out, rows_soon[:soon], like))

        pairs = 0
        for slot in span(0, slots):
            example = member(tile, slot, tiles, run)
            mean, step = load_row(hidden, slot, like), load_row(hidden_step, slot, like)
            for at in span(output_starts[example], output_starts[example + 1]):
                row, pull = uint64(outputs[at]), pair_scores[uint64(pairs)]
                output = load_row(w_out, row, like)
                step = plus(step, pull, output)
                store_row(w_out, row, plus(output, pull * damp_out[row], mean))
                pairs += 1
            limit = _limit(step)
            for at in span(input_starts[example], input_starts[example + 1]):
                row = uint64(inputs[at])
                store_row(w_in, row, plus(load_row(w_in, row, like), min(damp_in[row], limit), step))
    return loss
