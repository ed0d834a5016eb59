"""Every check that the Triton engine owes on a real GPU: python -m benchmarks.gpu CORPUS EVAL_FOLDER [FULL-W2V]

CORPUS is wiki17m, plain or xz, and FULL-W2V is that program, if it is built. This needs only torch, Triton, Numba and
NumPy. It exits with 1 if a check fails.
"""

import lzma
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import torch

from tests.harness.parity import MODELS, session_step_errors, step_errors
from tests.harness.planted import GRID, mean_of_seeds, wordkin_purity
from wordkin.model import Model
from wordkin.search import codes
from wordkin.text import keys
from wordkin.version import Version
from wordkin_trainer.corpus.tokens import DROPPED, LINE_END
from wordkin_trainer.engines.autograd import AutogradNegative, AutogradSampledSoftmax
from wordkin_trainer.engines.cpu.engines import CpuNegative
from wordkin_trainer.engines.gpu import GpuNegative
from wordkin_trainer.loop import TrainingLoop
from wordkin_trainer.model.objectives import Hyperparameters
from wordkin_trainer.model.weights import RowLayout, word2vec_weights
from wordkin_trainer.sampling.windows import WindowSampler


def opened(path):
    return (lzma.open if path.endswith(".xz") else open)(path, "rt")


def read(path):
    with opened(path) as file:
        lines = [line.split() for line in file]
    words, counts = zip(
        *[pair for pair in Counter(word for line in lines for word in line).most_common() if pair[1] >= 5], strict=True
    )
    ids = {word: row for row, word in enumerate(words)} | {None: LINE_END}
    return (
        words,
        np.array(counts),
        np.array([ids.get(word, DROPPED) for line in lines for word in (*line, None)], np.int32),
    )


def train(engine_type, tokens, counts, threads, epochs=5):
    """Words a second, and W."""
    layout = RowLayout(len(counts))
    for part in (tokens[:100_000], tokens):  # the first compiles
        weights = word2vec_weights(layout, 128, seed=1)
        sampler = WindowSampler(part, layout, Hyperparameters(epochs=epochs), counts=counts)
        (loop := TrainingLoop(engine_type, weights, threads=threads)).train(sampler)
    return epochs * len(tokens) / loop.facts["seconds"], weights.w_in


def quality(folder, words, vectors):
    tokenizer = {"name": "whitespace", "lowercase": True, "phrases": False}
    model = Model(
        Version(
            "check", {"tokenizer": tokenizer}, {"vectors": vectors, **keys.pack("words", words), **codes.build(vectors)}
        )
    )
    accuracy = model.evaluate(folder / "questions-words.txt", restrict_vocab=30_000)["results"][0]["accuracy"]
    return np.array(
        [
            accuracy,
            *(r["spearman"] for r in model.evaluate(folder / "wordsim353.tsv", folder / "simlex999.txt")["results"]),
        ]
    )


def peer_speed(executable, corpus, threads):
    """Words a second over the corpus ten times, by FULL-W2V's own clock, which also leaves reading out."""
    with tempfile.NamedTemporaryFile("w") as tenfold, opened(corpus) as file:
        tenfold.writelines([file.read()] * 10)
        tenfold.flush()
        flags = f"-size 128 -window 5 -negative 5 -sample 1e-4 -min-count 50 -alpha 0.05 -iter 1 -threads {threads}"
        command = [executable, "-train", tenfold.name, "-output", os.devnull, "-no-export", *flags.split()]
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return float(re.search(r"Overall Words Per Second: ([\d.]+)", printed)[1])


def checks(corpus, folder, threads, executable=None):
    """(what, whether it holds or None for a plain figure)"""
    for dim in (3, 128, 300, 1024):
        for name, options in MODELS.items():
            error = max(step_errors(GpuNegative, dim, **options))
            yield f"{name}, dim {dim}: a step is off autograd's by {error:.2%}", error < 0.02
    error = max(session_step_errors(AutogradSampledSoftmax.on_gpu(), 100))
    yield f"session: a step is off that on the CPU by {error:.2%}", error < 0.02
    for cell in GRID[::29]:
        gap = mean_of_seeds(wordkin_purity, cell, engine=GpuNegative, threads=threads) - mean_of_seeds(
            wordkin_purity, cell
        )
        yield f"{cell}: {gap:+.3f} against the CPU engine", gap >= -0.05
    words, counts, tokens = read(corpus)
    (one, base), (many, threaded), (_, gpu) = (
        train(kind, tokens, counts, n) for kind, n in [(CpuNegative, 1), (CpuNegative, threads), (GpuNegative, threads)]
    )
    expected = quality(folder, words, base)
    for name, vectors in {f"The CPU engine on {threads} threads": threaded, "The GPU engine": gpu}.items():
        scores = quality(folder, words, vectors)
        yield (
            f"{name} scores {scores.round(3)}, and one thread {expected.round(3)}",
            (scores >= expected - [0.01, 0.015, 0.015]).all(),
        )
    yield f"{threads} threads are {many / one:.1f}x one", many / one >= threads * 10 / 16
    fast, plain = (
        train(GpuNegative, np.tile(tokens, 10), counts * 10, threads, 1)[0],
        train(AutogradNegative.on_gpu(), tokens[:1_000_000], counts, 1, 1)[0],
    )
    yield (
        f"The GPU trains {fast / 1e6:.0f}M words a second: {fast / many:.1f}x the CPU engine, {fast / plain:.0f}x plain PyTorch",
        None,
    )
    if executable:
        ratio = fast / peer_speed(executable, corpus, threads)
        yield f"That is {ratio:.1f}x FULL-W2V", ratio >= 2
    # Just over half of the tokens survive subsampling, and each reads and writes about eight rows.
    block = torch.empty(1 << 28, device="cuda")
    block.clone()
    torch.cuda.synchronize()
    began = time.perf_counter()
    block.clone()
    torch.cuda.synchronize()
    limit = 2 * block.nbytes / (time.perf_counter() - began) / (0.55 * 8 * 2 * 128 * 4)
    yield f"That is {fast / limit:.0%} of what the GPU's memory bandwidth allows", None


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no GPU.")
    failed = False
    for what, holds in checks(sys.argv[1], Path(sys.argv[2]), min(16, os.cpu_count()), *sys.argv[3:4]):
        print("     " if holds is None else "ok   " if holds else "FAIL ", what, flush=True)
        failed |= holds is not None and not holds
    sys.exit(failed)
