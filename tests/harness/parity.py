"""One step of an engine beside autograd's on the reference network. The tests and the GPU checks both use it."""

import numpy as np
import torch

from wordkin_trainer.engines.autograd.engine import make_batch
from wordkin_trainer.model.network import Word2Vec
from wordkin_trainer.model.subwords import NO_SUBWORDS, find_subwords
from wordkin_trainer.model.weights import initial_weights
from wordkin_trainer.sampling.examples import LINE_END
from wordkin_trainer.sampling.sampler import Lessons, Settings, Shard

MODELS = {
    "skipgram": {},
    "cbow": {"cbow": True},
    "positional": {"positional": True},
    "subwords": {"subwords": True},
    "cbow-subwords": {"cbow": True, "subwords": True},
    "positional-subwords": {"positional": True, "subwords": True},
}


def step_errors(kind, dim, length=200, subwords=False, **options):
    """The relative errors of the loss and of the changes in W and W'."""
    rng, rate, words = np.random.default_rng(dim), 1e-4, 50
    tokens = np.where(rng.random(length) < 0.1, LINE_END, rng.integers(words, size=length)).astype(np.int32)
    counts = np.bincount(tokens[tokens >= 0], minlength=words) + 1
    parts = find_subwords([f"word{at}" for at in range(words)]) if subwords else NO_SUBWORDS
    lessons = Lessons(tokens, counts, counts, parts, Settings(window=3, sample=0, **options))
    weights = initial_weights(words + len(parts.ngrams), words, dim, lessons.blocks, 0)
    for matrix in weights[:2]:
        matrix[:, :dim] = rng.normal(size=(len(matrix), dim)) * dim**-0.25
    before = [matrix.astype(np.float64) for matrix in weights[:2]]
    engine = kind(weights, lessons.traffic(len(weights.w_in)), rate, 1)
    shard = Shard(0, length, 1, rate)
    examples = lessons.examples(shard)
    drawn = lessons.negatives(shard, examples, engine.tiling)
    loss = engine.train(examples, drawn, rate)
    engine.to_host()

    network, count = Word2Vec(*map(torch.tensor, before), lessons.blocks), len(examples.input_starts) - 1
    tile_of = np.arange(count) // 2**engine.tiling.run % len(drawn)  # runs of examples are dealt to the tiles in turn
    used, expected = drawn.shape[1] - drawn.shape[1] % lessons.blocks, 0
    descent = torch.optim.SGD(network.parameters(), rate)
    for tile, rows in enumerate(torch.tensor(drawn).long()):
        batch = make_batch(examples, np.flatnonzero(tile_of == tile).astype(np.int32))
        part = network.negative_loss(batch, rows[:used], 5, engine.tiling.outliers)
        descent.zero_grad()
        part.backward()
        for parameter, factors in zip(
            network.parameters(), (engine.tiling.damp_in, engine.tiling.damp_out), strict=True
        ):
            parameter.grad = parameter.grad.to_dense() * torch.tensor(factors)[:, None]
        descent.step()
        expected += part.item()
    errors = [abs(loss / expected - 1)]
    for start, end, parameter in zip(before, weights[:2], network.parameters(), strict=True):
        reference = parameter.detach().numpy()
        errors.append(np.linalg.norm(end - reference) / np.linalg.norm(reference - start))
    return errors
