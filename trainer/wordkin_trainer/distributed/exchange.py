"""Keeps the ranks' copies of W and W' together: frequent rows are exchanged often, and rare ones seldom.

Summing the ranks' changes to a row overshoots where each made the same correction, and averaging them throws work away
where none got far. Which holds depends on the row and on the direction. If one rank's steps close `1 - exp(-x)` of a
row's distance to its optimum, all R ranks' steps in turn would close `1 - exp(-R x)`, so the sum is scaled by

    (1 - exp(-R x)) / (R (1 - exp(-x)))

which is 1 for a small x and 1 / R for a large one. x is the row's uses, times the rate, times the curvature, and the
curvature's directions are the principal axes of the other matrix. The chief axes each get a scale, and the rest share
one.
"""

from dataclasses import dataclass

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

from wordkin.arrays import Floats
from wordkin_trainer.distributed.group import Team
from wordkin_trainer.distributed.torch_group import talking
from wordkin_trainer.engines.base import Engine
from wordkin_trainer.engines.tiling import Traffic
from wordkin_trainer.model.weights import Weights
from wordkin_trainer.sampling.sampler import Lessons

ROUND = 1 << 16  # tokens that a thread trains between exchanges
USES = 24  # of a row, by all the ranks together, that make it due
CURVATURE = 1.6  # of the loss of one true pair and its negatives, along a unit vector
_FEWEST_ROUNDS = 16  # in an epoch
_SAMPLE = 1024  # rows that stand for a matrix
_AXES = 15  # that are told apart
_CHUNK = 1024


@dataclass
class _Part:
    """A run of rows in order of frequency, so that those that are due are its first ones."""

    side: int  # 0 for W, 1 for W'
    rows: Tensor
    agreed: Tensor  # as they were after their last exchange
    uses: Floats  # in a round, ascending: the last row's first
    pace: Tensor  # x for one round, at a rate and a curvature of 1
    since: Tensor  # the sum of the rates of the rounds since each row's last exchange


class Exchange:
    def __init__(self, engine: Engine, weights: Weights, lessons: Lessons, traffic: Traffic, team: Team) -> None:
        torch.set_num_threads(engine.threads)  # more would spin on the cores of other ranks
        tokens, threads = np.max(team.gather(np.array([len(lessons.tokens), engine.threads])), 0).tolist()
        slack = max(1, 512 // team.size**3)  # a few ranks can't overshoot far, so they may drift for longer
        between = ROUND * max(1, slack // 8) * threads
        self.rounds = min(max(-(-tokens // between), _FEWEST_ROUNDS), -(-tokens // 256))
        lessons.shard_size = min(lessons.shard_size, -(-len(lessons.tokens) // (self.rounds * engine.threads)))
        self.bytes, self._ranks, self._parts, self._samples = 0, team.size, [], []
        self._dim, self._uses, self._done, self._next_survey = weights.dim, USES * slack, 0, 0.0
        examples = traffic.examples / lessons.settings.epochs / self.rounds
        words, tiling = len(weights.w_out) // weights.blocks, engine.tiling
        matrices = getattr(engine, "matrices", None) or map(torch.from_numpy, weights[:2])
        sides = zip(matrices, (traffic.in_bag, traffic.is_output), (tiling.damp_in, tiling.damp_out), strict=True)
        for side, (matrix, share, damping) in enumerate(sides):
            agreed, uses = matrix.clone(), share * examples
            pace = torch.tensor(uses * damping * traffic.outputs * CURVATURE / team.size).to(matrix)
            edges = [0, words, len(matrix)] if side == 0 else range(0, len(matrix) + 1, words)
            for run in map(slice, edges, edges[1:]):
                rising = np.maximum.accumulate(uses[run][::-1])
                self._parts.append(_Part(side, matrix[run], agreed[run], rising, pace[run], pace[run] * 0))
            marks = (np.arange(_SAMPLE) + 0.5) / _SAMPLE * share.sum()
            self._samples.append((agreed, torch.tensor(np.cumsum(share).searchsorted(marks), device=matrix.device)))

    def after_round(self, number: int, rate: float) -> None:
        """A row is exchanged every 1, 2, 4, ... rounds, and every row after an epoch's last round."""
        self._done += 1
        least = self._uses / (number & -number) if number < self.rounds else 0
        dues = [len(part.rows) - int(part.uses.searchsorted(least)) for part in self._parts]
        self._sum([part.rows[:due].sub_(part.agreed[:due]) for part, due in zip(self._parts, dues, strict=True) if due])
        if self._done >= self._next_survey:  # the axes turn ever more slowly
            self._next_survey, self._directions = self._done * 1.2, [self._axes(1), self._axes(0)]
        for part, due in zip(self._parts, dues, strict=True):
            part.since += rate
            sizes, directions = self._directions[part.side]
            for start in range(0, due, _CHUNK):
                run = slice(start, min(start + _CHUNK, due))
                x = ((part.pace[run] * part.since[run])[:, None] * sizes).clamp_(1e-6, 20).neg_()
                scale = (x * self._ranks).expm1_().div_(x.expm1_()).div_(self._ranks)
                change, others = part.rows[run], scale[:, -1:]
                along = (change @ directions).mul_(scale[:, :-1] - others)
                change.copy_(part.agreed[run].addcmul_(change, others).addmm_(along, directions.T))
            part.since[:due] = 0
        if self._parts[0].rows.is_cuda:
            torch.cuda.synchronize()

    def _sum(self, changes: list[Tensor]) -> None:
        self.bytes += sum(change.nbytes for change in changes)
        with talking():
            for pending in [dist.all_reduce(change, async_op=True) for change in changes]:
                pending.wait()

    def _axes(self, side: int) -> tuple[Tensor, Tensor]:
        """The second moments of a matrix's rows, as they are used, along its chief axes and then along any other."""
        agreed, sample = self._samples[side]
        rows = agreed[sample, : self._dim]
        sizes, directions = torch.linalg.eigh(rows.T @ rows / _SAMPLE)
        others = max(1, self._dim - _AXES)
        chief = torch.nn.functional.pad(directions[:, others:], (0, 0, 0, agreed.shape[1] - self._dim))
        return torch.cat([sizes[others:], sizes[:others].mean(0, keepdim=True)]), chief
