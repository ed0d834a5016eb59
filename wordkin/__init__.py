"""Wordkin: train word2vec models and query them.

import wordkin

model = wordkin.train("corpus.txt")
model.neighbors("king")
"""

import os
import warnings
from typing import TYPE_CHECKING, Any

from wordkin.errors import BadInput, Conflict, NotFound, UnknownWords, WordkinError

if TYPE_CHECKING:
    from wordkin.config import Promotion
    from wordkin.model import Model, Scored
    from wordkin.runs.training import Corpus

__all__ = [
    "BadInput",
    "Conflict",
    "Model",
    "NotFound",
    "Scored",
    "UnknownWords",
    "WordkinError",
    "import_vectors",
    "load",
    "train",
]
__version__ = "0.1.0.dev0"

Folder = str | os.PathLike[str] | None


def __getattr__(name: str) -> Any:
    """Importing the package doesn't import NumPy, so that a trainer can be started first."""
    if name not in ("Model", "Scored"):
        raise AttributeError(f"module 'wordkin' has no attribute {name!r}")
    from wordkin import model

    return getattr(model, name)


def load(ref: str = "default", models: Folder = None) -> "Model":
    """Opens `name`, `name@3` or `name@alias` from the store: `models`, or `WORDKIN_MODELS`, or `./models`."""
    from wordkin.store.registry import Store

    return Store(models).load(ref)


def train(
    corpus: "Corpus", model: str = "default", models: Folder = None, progress: bool = True, **options: Any
) -> "Model":
    """Trains on files, folders or an iterable of token lists, and publishes the version that it returns.

    `options` are those of `wordkin.config.TrainConfig`.
    """
    from contextlib import nullcontext

    from wordkin.runs.launch import Trainer

    with Trainer() as trainer:
        from wordkin.config import TrainConfig
        from wordkin.runs import training
        from wordkin.runs.progress import training_bar
        from wordkin.store.registry import Store

        store, config = Store(models), TrainConfig.parse(options)
        with training_bar() if progress else nullcontext() as report:
            outcome = training.train(trainer, store, model, corpus, config, report)
    return _opened(store.load(outcome["model"]), outcome["message"], config.promote)


def import_vectors(
    path: str | os.PathLike[str], model: str = "default", models: Folder = None, promote: "Promotion" = "auto"
) -> "Model":
    """Publishes a word2vec, GloVe or fastText `.vec` file. `manifest["imported"]` lists any rows left out."""
    from pathlib import Path

    from wordkin.formats.importing import import_file
    from wordkin.store.registry import Store

    store = Store(models)
    outcome = import_file(store, model, Path(path), promote)
    if skipped := outcome["skipped"]:
        warnings.warn(f"{outcome['skipped_count']:,} rows were left out, the first being {skipped[0]}.", stacklevel=2)
    return _opened(store.load(outcome["model"]), outcome["message"], promote)


def _opened(model: "Model", message: str, promote: "Promotion") -> "Model":
    """Warns of a version that the gate held, or that went live with a caution."""
    from wordkin.release.safeguards import is_ruined

    manifest = model.manifest
    if ("refresh_vectors" in manifest or is_ruined(model)) if manifest["went_live"] else promote == "auto":
        warnings.warn(message, stacklevel=3)
    return model
