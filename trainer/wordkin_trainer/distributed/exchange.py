"""Keeps the ranks' copies of W and W' together: frequent rows are exchanged often, and rare ones seldom.

Summing the ranks' changes to a row overshoots where each made the same correction, and averaging them throws work away
where none got far. Which holds depends on the row and on the direction. If one rank's steps close `1 - exp(-x)` of a
row's distance to its optimum, all R ranks' steps in turn would close `1 - exp(-R x)`, so the sum is scaled by

    (1 - exp(-R x)) / (R (1 - exp(-x)))

which is 1 for a small x and 1 / R for a large one. x is the row's uses, times the rate, times the curvature, and the
curvature's directions are the principal axes of the other matrix. The chief axes each get a scale, and the rest share
one. Each rank takes its share of weight decay, as a part of its change, and that adds the same curvature on every axis.

Where W' is W, that matrix is its own other. Where scores are cosines, a long row turns slowly, so
its x is divided by the square of its length.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

from wordkin.arrays import Floats
from wordkin_trainer.distributed.torch_group import communicating
from wordkin_trainer.engines.decay import Decay
from wordkin_trainer.engines.engine import Engine
from wordkin_trainer.model.weights import Weights
from wordkin_trainer.ranks import ProcessGroup
from wordkin_trainer.sampling.sampler import RowUsage, Sampler

# Eight ranks stay within a point of one on analogies with these. Fewer can't overshoot as far, so they wait longer.
_ROUND_TOKENS = 1 << 16  # that a thread trains between exchanges
_DUE_USES = 24  # of a row, by all the ranks together, that make it due
_CURVATURE = 1.6  # of the loss of one true pair and its negatives, along a unit vector
_FEWEST_ROUNDS = 16  # in an epoch, so that a small corpus is exchanged too
_SMALLEST_ROUND = 256  # tokens
_SAMPLE = 1024  # rows that stand for a matrix
_AXES = 15  # that are told apart; the rest are small and alike
_CHUNK = 1024  # rows, which stay in cache while they are scaled


def round_tokens(ranks: int) -> int:
    """Two ranks train eight times as long between exchanges as four or more do."""
    return _ROUND_TOKENS * max(1, 64 // ranks**3)


def due_uses(ranks: int) -> int:
    """The drift that ranks can bear falls about as the cube of their number."""
    return _DUE_USES * max(1, 512 // ranks**3)


def rounds_per_epoch(tokens: int, *, threads: int, ranks: int) -> int:
    return min(max(-(-tokens // (round_tokens(ranks) * threads)), _FEWEST_ROUNDS), -(-tokens // _SMALLEST_ROUND))


def sum_scale(x: Tensor, ranks: int) -> Tensor:
    """The formula above."""
    negated = x.clamp(1e-6, 20).neg_()
    return (negated * ranks).expm1_().div_(negated.expm1_()).div_(ranks)


@dataclass
class _Part:
    """A run of rows in order of frequency, so that those that are due are its first ones."""

    side: int  # 0 for W, 1 for W'
    rows: Tensor
    agreed: Tensor  # as they were after their last exchange
    uses: Floats  # in a round, ascending: the last row's first
    unit_x: Tensor  # x for one round, at a rate and a curvature of 1
    decay_x: Tensor  # what weight decay adds to x in one round, at a rate of 1
    rates_since: Tensor  # the sum of the rates of the rounds since each row's last exchange


class Exchange:
    def __init__(
        self, engine: Engine, weights: Weights, sampler: Sampler, usage: RowUsage, decay: Decay, group: ProcessGroup
    ) -> None:
        torch.set_num_threads(engine.threads)  # more would spin on the cores of other ranks
        tokens, threads = np.max(group.gather(np.array([len(sampler.tokens), engine.threads])), 0).tolist()
        self.bytes, self.rounds = 0, rounds_per_epoch(tokens, threads=threads, ranks=group.size)
        self._dim, self._ranks, self._rounds_done, self._next_survey = weights.dim, group.size, 0, 0.0
        self._cosine_curvature = sampler.hyper.objective.cosine_curvature
        self._parts: list[_Part] = []
        self._samples: list[tuple[Tensor, Tensor]] = []
        w_in, w_out = getattr(engine, "matrices", None) or map(torch.from_numpy, weights.matrices)
        words, examples_per_round = weights.layout.words, usage.examples / sampler.hyper.epochs / self.rounds
        # Between its edges, a matrix's rows are in order of frequency.
        matrices = [
            (w_in, usage.input_share, engine.tiling.damp_in, [0, words, len(w_in)]),
            (w_out, usage.output_share, engine.tiling.damp_out, list(range(0, len(w_out) + 1, words))),
        ]
        for side, (rows, share, damping, edges) in enumerate(matrix for matrix in matrices if len(matrix[0])):
            agreed, uses = rows.clone(), share * examples_per_round
            unit_x = torch.tensor(uses * damping * usage.pairs_per_example * _CURVATURE / group.size).to(rows)
            decay_x = torch.tensor(damping * (decay.pulls[side] if decay.steps else 0) / self.rounds).to(rows)
            for run in (slice(*pair) for pair in pairwise(edges)):
                rising = np.maximum.accumulate(uses[run][::-1])
                self._parts.append(
                    _Part(side, rows[run], agreed[run], rising, unit_x[run], decay_x[run], unit_x[run] * 0)
                )
            marks = (np.arange(_SAMPLE) + 0.5) / _SAMPLE * share.sum()
            self._samples.append((agreed, torch.tensor(np.cumsum(share).searchsorted(marks), device=rows.device)))

    def after_round(self, number: int, rate: float) -> None:
        """A row is exchanged every 1, 2, 4, ... rounds, and every row after an epoch's last round."""
        self._rounds_done += 1
        least = due_uses(self._ranks) / (number & -number) if number < self.rounds else 0
        dues = [len(part.rows) - int(part.uses.searchsorted(least)) for part in self._parts]
        self._sum([part.rows[:due].sub_(part.agreed[:due]) for part, due in zip(self._parts, dues, strict=True) if due])
        if self._rounds_done >= self._next_survey:  # the axes turn ever more slowly
            self._next_survey = self._rounds_done * 1.2
            self._directions = [self._axes(side) for side in reversed(range(len(self._samples)))]
        for part, due in zip(self._parts, dues, strict=True):
            part.rates_since += rate
            sizes, directions = self._directions[part.side]
            for start in range(0, due, _CHUNK):
                run = slice(start, min(start + _CHUNK, due))
                x = part.unit_x[run] * part.rates_since[run]
                if self._cosine_curvature:
                    x *= self._cosine_curvature / _CURVATURE / part.agreed[run].square().sum(1)
                of_decay = part.decay_x[run] * part.rates_since[run]
                scale = sum_scale(x[:, None] * sizes + of_decay[:, None], self._ranks)
                change, others = part.rows[run], scale[:, -1:]
                along = (change @ directions).mul_(scale[:, :-1] - others)
                change.copy_(part.agreed[run].addcmul_(change, others).addmm_(along, directions.T))
            part.rates_since[:due] = 0
        if self._parts[0].rows.is_cuda:
            torch.cuda.synchronize()

    def _sum(self, changes: list[Tensor]) -> None:
        self.bytes += sum(change.nbytes for change in changes)
        with communicating():
            for pending in [dist.all_reduce(change, async_op=True) for change in changes]:
                pending.wait()

    def _axes(self, side: int) -> tuple[Tensor, Tensor]:
        """The second moments of a matrix's rows, as they are used, along its chief axes and then along any other."""
        agreed, sample = self._samples[side]
        rows = agreed[sample, : self._dim]
        if self._cosine_curvature:
            rows = torch.nn.functional.normalize(rows, dim=1)
        sizes, directions = torch.linalg.eigh(rows.T @ rows / _SAMPLE)
        others = max(1, self._dim - _AXES)
        chief = torch.nn.functional.pad(directions[:, others:], (0, 0, 0, agreed.shape[1] - self._dim))
        return torch.cat([sizes[others:], sizes[:others].mean(0, keepdim=True)]), chief
