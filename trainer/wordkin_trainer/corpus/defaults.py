"""The options that are picked where the user leaves them unset."""

from typing import Any

import numpy as np

from wordkin.arrays import Ints
from wordkin.config import TrainConfig
from wordkin.version import Version


def pick_architecture(config: TrainConfig, live: Version | None) -> str:
    """A log that has been trained with word2vec stays so, because a weekly retrain must not change under its user."""
    if config.session_options:
        return "session"
    is_word2vec = config.word2vec_options or (live and not live.is_session_model)
    return "session" if config.session_column and not is_word2vec else "skipgram"


def pick_min_count(counts: Ints, architecture: str | None = None) -> int:
    """Only a small corpus keeps the words that it has once. In a large one they would be most of the model."""
    tokens = counts.sum()
    wanted = 1 if tokens < 20_000 else 2 if tokens < 200_000 else 3 if tokens < 2_000_000 else 5
    if architecture == "session":  # an item with no vector can't be recommended, and counts help where vectors can't
        wanted = 1
    lowest = 1 if tokens < 100_000 else 2
    # Where nearly every word is rare, as in a sparse click log, dropping rare words would drop the corpus.
    keeping_half = (least for least in range(wanted, lowest, -1) if counts[counts >= least].sum() >= tokens / 2)
    return next(keeping_half, lowest)


def pick_training(config: TrainConfig, counts: Ints) -> dict[str, Any]:
    """A small corpus needs more passes, and can't spare as many tokens."""
    if config.architecture == "session":  # its epochs are picked as it trains
        return {} if config.learning_rate else {"learning_rate": 0.1}
    tokens = int(counts.sum())
    sample = 0 if tokens < 10_000 else 1e-3 if tokens < 500_000 else 1e-4
    picks = {
        # In a small vocabulary every word is frequent, and thinning them all out would only waste the text.
        "sample": sample and float(f"{max(sample, 1 / len(counts)):.1g}"),
        "epochs": int(np.clip(round(25 * (1e6 / tokens) ** 0.25), 5, 500)),
        "learning_rate": (0.075 if config.architecture == "cbow" else 0.05)
        / (2 if config.objective == "hierarchical" else 1),
    }
    return {name: value for name, value in picks.items() if getattr(config, name) is None}
