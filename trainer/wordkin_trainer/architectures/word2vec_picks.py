"""What a run of word2vec picks from its corpus: the options that are unset, and its version's floor on counts.

The `neighbors` benchmark chose these. Run it after changing any.
"""

from typing import Any

import numpy as np

from wordkin.config import TrainConfig
from wordkin.manifest import Floor
from wordkin.version import Version
from wordkin_trainer.corpus.prepare import PreparedCorpus

_TINY = 10_000  # tokens; so few can only be learnt by heart, as the textbook's sentence is
_LARGE = 2_000_000  # tokens, from which a corpus needs ever less help
# The bounds of the floor, at these numbers of tokens.
_FLOOR_SIZES, _LEAST, _MOST = (_TINY, 100_000, 500_000, _LARGE, 10_000_000), (2, 7, 10, 10, 20), (5, 15, 23, 30, 40)


def pick_options(corpus: PreparedCorpus, parent: Version | None) -> dict[str, Any]:
    """A small corpus needs more passes, and plain word2vec can't spare as many of its tokens."""
    config, counts = corpus.config, corpus.vocabulary.counts
    tokens = int(counts.sum())
    weight_decay = _pick_weight_decay(corpus, parent) if config.weight_decay is None else config.weight_decay
    negatives, sample, epochs = 5, 1e-3 if tokens < 500_000 else 1e-4, 25 * (1e6 / tokens) ** 0.25
    if takes_near_passes(config, weight_decay):
        # Those passes thin out nothing, so the others can thin out more. They are slower, so there are fewer epochs.
        negatives = 20
        sample = float(np.clip(1e-4 * (_LARGE / tokens) ** 0.5, 1e-5, 1e-4))
        epochs *= np.interp(tokens, [500_000, _LARGE, 15_000_000], [0.85, 0.75, 1])
    epochs = int(np.clip(round(epochs), 5, 500))
    # In a small vocabulary every word is frequent, and thinning them all out would only waste the text.
    sample = 0 if tokens < _TINY else float(f"{max(sample, 1 / int(np.count_nonzero(counts))):.1g}")
    return {
        "weight_decay": weight_decay,
        "negatives": negatives,
        "sample": sample,
        "epochs": epochs + epochs // 2 if config.is_log else epochs,  # a log has a last cycle too
        "learning_rate": 0.075 if config.architecture == "cbow" else 0.05,
    }


def takes_near_passes(config: TrainConfig, weight_decay: float | None) -> bool:
    """With no decay a run is plain word2vec. Positions already tell the near contexts from the far ones."""
    return bool(weight_decay) and not (config.is_log or config.positional)


def _pick_weight_decay(corpus: PreparedCorpus, parent: Version | None) -> float:
    """A continued run has no more than its parent had, since the parent's rows have the lengths that that gave them."""
    config, counts = corpus.config, corpus.vocabulary.counts
    tokens = int(counts.sum())
    if config.is_log or tokens < _TINY:
        return 0.0
    # A large corpus fills its vectors with what is true. Where most words are rare, a strong pull would leave nothing.
    decay = min(7, 7 * (_LARGE / tokens) ** 0.75, tokens / np.count_nonzero(counts) / 3)
    if config.positional or config.subwords:  # their evidence is spread over more rows
        decay *= 0.3
    elif config.architecture == "cbow" or config.objective != "negative":
        decay *= 0.6
    decay = float(f"{decay:.2g}")
    return min(decay, parent.manifest.get("config", {}).get("weight_decay") or 0.0) if parent else decay


def pick_floor(corpus: PreparedCorpus, parent: Version | None) -> Floor | None:
    """Only for words that a tokenizer read from text, and counted. An id is a good answer however rare it is."""
    tokens = int(corpus.vocabulary.counts.sum())
    is_text = (
        corpus.is_text if parent is None else "floor" in parent.manifest or (corpus.is_text and _read_text(parent))
    )
    if not is_text or tokens < _TINY:
        return None
    least, most = (round(np.interp(np.log(tokens), np.log(_FLOOR_SIZES), counts)) for counts in (_LEAST, _MOST))
    return Floor(share=0.3, least=least, most=most)


def _read_text(version: Version) -> bool:
    """For one that has no floor to show it. Ready-cut tokens and imports are recorded as read by `whitespace`."""
    return version.tokenizer.name != "whitespace" and "imported_counts" not in version.arrays
