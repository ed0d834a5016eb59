"""One step of an engine beside autograd's on the reference network. The tests and the GPU checks both use it."""

import numpy as np
import torch

from wordkin_trainer.corpus.item_features import ItemFeatures
from wordkin_trainer.corpus.tokens import LINE_END
from wordkin_trainer.engines.autograd import as_turns, make_batch
from wordkin_trainer.engines.decay import Decay
from wordkin_trainer.model.network import Word2Vec
from wordkin_trainer.model.objectives import Hierarchical, Hyperparameters, SampledSoftmax
from wordkin_trainer.model.parts import NO_PARTS, find_subwords, item_parts
from wordkin_trainer.model.session_network import SessionModel
from wordkin_trainer.model.tree import huffman_tree
from wordkin_trainer.model.weights import RowLayout, word2vec_weights
from wordkin_trainer.sampling.schedule import Shard
from wordkin_trainer.sampling.sessions import SessionSampler
from wordkin_trainer.sampling.windows import WindowSampler

WORDS, TREE_WORDS, WINDOW = 50, 300, 3
MODELS = {
    "skipgram": {},
    "cbow": {"cbow": True},
    "positional": {"positional": True},
    "subwords": {"subwords": True},
    "cbow-subwords": {"cbow": True, "subwords": True},
    "positional-subwords": {"positional": True, "subwords": True},
}


def one_shard(engine_type, dim, length, rate, cbow=False, positional=False, subwords=False, tree=False):
    """An engine on random weights, those weights, and one shard's examples and negatives."""
    rng, words = np.random.default_rng(dim), TREE_WORDS if tree else WORDS
    tokens = np.where(rng.random(length) < 0.1, LINE_END, rng.integers(words, size=length)).astype(np.int32)
    parts = find_subwords([f"word{at}" for at in range(words)]) if subwords else NO_PARTS
    layout = RowLayout(words, parts, offsets=2 * WINDOW * positional)
    hyper = Hyperparameters(cbow=cbow, window=WINDOW, sample=0, learning_rate=rate)
    hyper = hyper._replace(objective=Hierarchical(huffman_tree(1 / np.arange(1, words + 1)))) if tree else hyper
    sampler = WindowSampler(tokens, layout, hyper, counts=np.bincount(tokens[tokens >= 0], minlength=words) + 1)
    weights, shard = word2vec_weights(layout, dim, seed=0), Shard(0, length, 1, rate)
    for matrix in weights.matrices:
        matrix[:, :dim] = rng.normal(size=(len(matrix), dim)) * dim**-0.25
    engine, examples = engine_type(weights, hyper, sampler.usage([shard]), 1), sampler.examples(shard)
    negatives = sampler.negatives(shard, tiles=engine.tiling.tiles_for(examples.size), shared=engine.tiling.shared)
    return engine, weights, examples, negatives


def step_errors(engine_type, dim, length=200, **options):
    """The relative errors of the loss and of the changes in W and W'."""
    rate = 1e-4
    engine, weights, examples, negatives = one_shard(engine_type, dim, length, rate, **options)
    before, tiling, blocks = [matrix.astype(float) for matrix in weights.matrices], engine.tiling, weights.layout.blocks
    loss = engine.train(examples, negatives, rate)
    engine.to_host()

    tree = huffman_tree(1 / np.arange(1, TREE_WORDS + 1)) if options.get("tree") else None
    examples = as_turns(examples, tree) if tree else examples
    network = Word2Vec(*map(torch.tensor, before), blocks)
    tile_of = np.arange(examples.size) // 2**tiling.run_bits % len(negatives)  # runs are dealt to the tiles in turn
    used, expected = tiling.shared - tiling.shared % blocks, 0
    descent = torch.optim.SGD(network.parameters(), rate)
    for tile, rows in enumerate(torch.tensor(negatives).long()):
        batch = make_batch(examples, np.flatnonzero(tile_of == tile).astype(np.int32))
        part = (
            network.hierarchical_loss(batch)
            if tree
            else network.negative_loss(batch, rows[:used], 5, tiling.outlier_weight)
        )
        descent.zero_grad()
        part.backward()
        for parameter, factors in zip(network.parameters(), (tiling.damp_in, tiling.damp_out), strict=True):
            parameter.grad = parameter.grad.to_dense() * torch.tensor(factors)[:, None]
        descent.step()
        expected += part.item()
    errors = [abs(loss / expected - 1)]
    for start, end, parameter in zip(before, weights.matrices, network.parameters(), strict=True):
        reference = parameter.detach().numpy()
        errors.append(np.linalg.norm(end - reference) / np.linalg.norm(reference - start))
    return errors


def decay_error(engine_type, dim, **options):
    """The relative error of a step of weight decay, against PyTorch's own SGD on the reference network's penalty."""
    rate, rng = 0.05, np.random.default_rng(dim)
    engine, weights, _, _ = one_shard(engine_type, dim, 200, rate, **options)
    pulls = tuple(rng.uniform(0, 12, len(matrix)).astype(np.float32) for matrix in weights.matrices)
    before = np.concatenate(weights.matrices)
    network = Word2Vec(*map(torch.tensor, weights.matrices), weights.layout.blocks)
    engine.decay(Decay(pulls, steps=4), rate)
    engine.to_host()

    network.penalty(*map(torch.tensor, pulls)).backward()
    for parameter, factors in zip(network.parameters(), (engine.tiling.damp_in, engine.tiling.damp_out), strict=True):
        parameter.grad *= torch.tensor(factors)[:, None]
    torch.optim.SGD(network.parameters(), rate / 4).step()
    reference = torch.cat(list(network.parameters())).detach().numpy()
    return np.linalg.norm(np.concatenate(weights.matrices) - reference) / np.linalg.norm(reference - before)


def session_step_errors(engine_type, dim, length=200, items=WORDS, ordered=True, features=0):
    """The relative errors of the loss and of the change in W, for the session model."""
    rng, rate, objective = np.random.default_rng(dim), 1e-4, SampledSoftmax()
    tokens = np.where(rng.random(length) < 0.1, LINE_END, rng.integers(items, size=length)).astype(np.int32)
    keys, sizes = list(map(str, range(items))), rng.integers(4, size=items)
    described = ItemFeatures(
        keys, keys[:features], np.append(0, sizes.cumsum()), rng.integers(features or 1, size=sizes.sum())
    )
    layout = RowLayout(items, item_parts(keys, described) if features else NO_PARTS, is_tied=True)
    hyper = Hyperparameters(objective, ordered=ordered)
    sampler = SessionSampler(tokens, layout, hyper, counts=np.bincount(tokens[tokens >= 0], minlength=items) + 1)
    weights, shard = word2vec_weights(layout, dim, seed=0), Shard(0, length, 1, rate)
    weights.w_in[:, :dim] = rng.normal(size=(layout.input_rows, dim)) * rng.uniform(0.1, 0.5, (layout.input_rows, 1))
    before = weights.w_in.astype(float)
    engine, examples = engine_type(weights, hyper, sampler.usage([shard]), 1), sampler.examples(shard)
    negatives = sampler.negatives(shard, tiles=engine.tiling.tiles_for(examples.size), shared=engine.tiling.shared)
    loss = engine.train(examples, negatives, rate)
    engine.to_host()

    bag_weights = torch.tensor(objective.bag_weights(ordered))
    network = SessionModel(torch.tensor(before), bag_weights, objective.scale, layout.parts)
    descent, expected = torch.optim.SGD(network.parameters(), rate), 0
    for tile, rows in enumerate(torch.tensor(negatives).long()):
        part = network.loss(make_batch(examples, np.arange(tile, examples.size, len(negatives), dtype=np.int32)), rows)
        descent.zero_grad()
        part.backward()
        network.w.grad = network.w.grad.to_dense() * torch.tensor(engine.tiling.damp_in)[:, None]
        descent.step()
        expected += part.item()
    reference = network.w.detach().numpy()
    return [abs(loss / expected - 1), np.linalg.norm(weights.w_in - reference) / np.linalg.norm(reference - before)]
