"""The step of `model.network` as one Triton kernel: the CPU engine's tile, with atomic adds.

Each program works through tiles `program, program + programs, ...`, so the size of the grid bounds how many examples
are under way at once.
"""

import triton
import triton.language as tl


@triton.jit
def _loss_and_gradient(wrong, weight, outlier, outlier_weight):
    """The weighted -log sigmoid(-wrong), and its gradient."""
    loss = tl.maximum(wrong, 0.0) + tl.log(1.0 + tl.exp(-tl.abs(wrong)))
    return weight * loss, weight * tl.sigmoid(wrong) * tl.where(wrong > outlier, outlier_weight, 1.0)


@triton.jit
def _step_limit(steps, max_step):
    return max_step / tl.sqrt(tl.sum(steps * steps, 1) + 1e-12)


@triton.jit
def _rows(rows, there, width, COLUMNS: tl.constexpr):
    """The offsets of whole rows, and which of them to touch."""
    columns = tl.arange(0, COLUMNS)[None, :]
    return rows.to(tl.int64)[:, None] * width + columns, there[:, None] & (columns < width)


@triton.jit
def _product(a, b, GROUP: tl.constexpr):
    """On tensor cores, whose operands pass through shared memory, or for a group of one negative in registers."""
    if GROUP > 1:
        return tl.dot(a, b)
    else:
        return tl.sum(a.to(tl.float32)[:, :, None] * b.to(tl.float32)[None, :, :], 1)


@triton.jit(do_not_specialize=["count", "tiles"])
def train_tiles(
    w_in,
    w_out,
    damp_in,
    damp_out,
    input_starts,
    inputs,
    output_starts,
    outputs,
    negatives,
    losses,
    count,
    tiles,
    width,
    words,
    blocks,
    shared,
    negatives_per_pair,
    run_bits,
    rate,
    max_step,
    outlier,
    outlier_weight,
    TILE: tl.constexpr,
    COLUMNS: tl.constexpr,
    GROUP: tl.constexpr,  # negatives that are taken together
):
    slots, group = tl.arange(0, TILE), tl.arange(0, GROUP)
    loss = tl.zeros([TILE], tl.float32)
    tile = tl.program_id(0)
    while tile < tiles:
        examples = (((slots >> run_bits) * tiles + tile) << run_bits) + (
            slots & ((1 << run_bits) - 1)
        )  # `tiling.example_at`
        filled = examples < count
        first_input = tl.load(input_starts + examples, filled, 0)
        bag = tl.load(input_starts + examples + 1, filled, 0) - first_input
        first_output = tl.load(output_starts + examples, filled, 0)
        pairs = tl.load(output_starts + examples + 1, filled, 0) - first_output

        hidden = tl.zeros([TILE, COLUMNS], tl.float32)
        for j in range(tl.max(bag)):
            at, inside = _rows(tl.load(inputs + first_input + j, j < bag, 0), j < bag, width, COLUMNS)
            hidden += tl.load(w_in + at, inside, 0.0)
        hidden /= tl.maximum(bag, 1)[:, None]
        halves = hidden.to(tl.float16)

        step = tl.zeros([TILE, COLUMNS], tl.float32)
        has_block = tl.zeros([TILE], tl.int64)  # a bit for each block of W' in which the example has an output
        for j in range(tl.max(pairs)):
            rows = tl.load(outputs + first_output + j, j < pairs, 0)
            has_block |= (j < pairs).to(tl.int64) << (rows // words).to(tl.int64)
            at, inside = _rows(rows, j < pairs, width, COLUMNS)
            output = tl.load(w_out + at, inside, 0.0)
            cost, pull = _loss_and_gradient(
                -tl.sum(hidden * output, 1), (j < pairs).to(tl.float32), outlier, outlier_weight
            )
            loss += cost
            step += pull[:, None] * output
            tl.atomic_add(w_out + at, (rate * pull * tl.load(damp_out + rows))[:, None] * hidden, inside, sem="relaxed")

        in_block = shared // blocks
        for k in range(0, shared, GROUP):
            rows = tl.load(negatives + tile * shared + k + group)
            at, inside = _rows(rows, k + group < in_block * blocks, width, COLUMNS)
            noise = tl.load(w_out + at, inside, 0.0).to(tl.float16)
            in_window = ((has_block[:, None] >> ((k + group) // in_block).to(tl.int64)[None, :]) & 1).to(tl.int32)
            stands_for = tl.where(blocks > 1, in_window, pairs[:, None]).to(tl.float32) * negatives_per_pair / in_block
            costs, push = _loss_and_gradient(
                _product(halves, tl.trans(noise), GROUP), stands_for, outlier, outlier_weight
            )
            loss += tl.sum(costs, 1)
            step -= _product(push.to(tl.float16), noise, GROUP)
            noise_step = -rate * _product(tl.trans(push.to(tl.float16)), halves, GROUP)
            scale = tl.minimum(tl.load(damp_out + rows), _step_limit(noise_step, max_step))
            tl.atomic_add(w_out + at, scale[:, None] * noise_step, inside, sem="relaxed")

        step *= rate
        limit = _step_limit(step, max_step)
        for j in range(tl.max(bag)):
            members = tl.load(inputs + first_input + j, j < bag, 0)
            at, inside = _rows(members, j < bag, width, COLUMNS)
            tl.atomic_add(
                w_in + at, tl.minimum(tl.load(damp_in + members), limit)[:, None] * step, inside, sem="relaxed"
            )
        tile += tl.num_programs(0)
    tl.store(losses + tl.program_id(0), tl.sum(loss))
