"""The options that are picked from the corpus's size where the user leaves them unset."""

from typing import Any

import numpy as np

from wordkin.arrays import Ints
from wordkin.config import TrainConfig


def pick_min_count(counts: Ints) -> int:
    """Only a small corpus keeps the words that it has once. In a large one they would be most of the model."""
    tokens = counts.sum()
    wanted = 1 if tokens < 20_000 else 2 if tokens < 200_000 else 3 if tokens < 2_000_000 else 5
    lowest = 1 if tokens < 100_000 else 2
    # Where nearly every word is rare, as in a sparse click log, dropping rare words would drop the corpus.
    keeping_half = (least for least in range(wanted, lowest, -1) if counts[counts >= least].sum() >= tokens / 2)
    return next(keeping_half, lowest)


def pick_training(config: TrainConfig, counts: Ints) -> dict[str, Any]:
    """A small corpus needs more passes, and can't spare as many tokens."""
    tokens = int(counts.sum())
    sample = 0 if tokens < 10_000 else 1e-3 if tokens < 500_000 else 1e-4
    picks = {
        # In a small vocabulary every word is frequent, and thinning them all out would only waste the text.
        "sample": sample and float(f"{max(sample, 1 / len(counts)):.1g}"),
        "epochs": int(np.clip(round(25 * (1e6 / tokens) ** 0.25), 5, 500)),
        "learning_rate": 0.075 if config.architecture == "cbow" else 0.05,
    }
    return {name: value for name, value in picks.items() if getattr(config, name) is None}
