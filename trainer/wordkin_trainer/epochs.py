"""Trains shards on an engine's threads."""

import math
from collections.abc import Callable, Sequence

from wordkin.errors import BadInput
from wordkin.system.cores import ordered_map
from wordkin_trainer.engines.base import Engine
from wordkin_trainer.sampling.sampler import Lessons, Shard


def train_shards(
    engine: Engine, lessons: Lessons, shards: Sequence[Shard], on_tokens: Callable[[int], None]
) -> tuple[float, int]:
    """Returns the summed loss and the number of pairs."""

    def train(shard: Shard) -> tuple[float, int, int]:
        examples = lessons.examples(shard)
        drawn = lessons.negatives(shard, examples, engine.tiling)
        loss = engine.train(examples, drawn, shard.rate) if len(drawn) else 0
        return loss, len(examples.outputs), shard.stop - shard.start

    total, pairs = 0.0, 0
    threads = min(engine.threads, len(shards))
    for loss, count, tokens in map(train, shards) if threads < 2 else ordered_map(train, shards, threads, 8 * threads):
        total, pairs = total + loss, pairs + count
        on_tokens(tokens)
        if not math.isfinite(total):
            raise diverged(lessons)
    return total, pairs


def diverged(lessons: Lessons) -> BadInput:
    return BadInput(f"Training diverged at learning_rate {lessons.settings.learning_rate:g}. Lower it.")
