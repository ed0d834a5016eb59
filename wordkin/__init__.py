"""Wordkin: train word2vec models and query them.

>>> import wordkin
>>> model = wordkin.train("corpus.txt", model="example")
>>> "juice" in model
True

Importing this package imports no NumPy. A run's child process can then start before its caller's own imports, which
saves a third of a small run, and so the functions here import what they need.
"""

# ruff: noqa: PLC0415

import os
import warnings
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wordkin.about import __version__
from wordkin.errors import BadInput, Conflict, NotFound, UnknownColumns, UnknownWords, WordkinError, system_errors

if TYPE_CHECKING:
    from wordkin.catalogue.live import Loaded
    from wordkin.config import Promotion
    from wordkin.model import Model
    from wordkin.runs.training import Corpus
    from wordkin.versions.version import Scored

__all__ = [
    "BadInput",
    "Conflict",
    "Model",
    "NotFound",
    "Scored",
    "UnknownColumns",
    "UnknownWords",
    "WordkinError",
    "__version__",
    "import_vectors",
    "load",
    "set_items",
    "train",
    "update_items",
]

Folder = str | os.PathLike[str] | None


def __getattr__(name: str) -> Any:
    if name not in ("Model", "Scored"):
        raise AttributeError(f"module 'wordkin' has no attribute {name!r}")
    from wordkin import model

    return getattr(model, name)


def load(ref: str = "default", models: Folder = None) -> "Model":
    """Opens `name`, `name@3` or `name@alias`. The store is `models`, or else `WORDKIN_MODELS`, or else `./models`.

    >>> wordkin.load("default@1")
    <Model default@1: 5 words, dim 2>
    """
    from wordkin.catalogue.live import LiveCatalogue
    from wordkin.model import Model
    from wordkin.store.refs import parse_ref
    from wordkin.store.registry import Store

    store = Store(models)
    return Model(*store.read(ref), LiveCatalogue(store, parse_ref(ref)[0]))


def train(
    corpus: "Corpus", model: str = "default", models: Folder = None, progress: bool = True, **options: Any
) -> "Model":
    """Trains on files, folders, token lists or a data frame, and returns the version that it publishes.

    `model` is the name to publish under, in the store `models`. `progress` shows a bar. `options` are the fields of
    `wordkin.config.TrainConfig`. If the gate holds the version, a warning says why.

    >>> wordkin.train([["SKU-9", "007"], ["007", "7"]], model="shop", dim=8)
    <Model shop@1: 3 words, dim 8>
    """
    from wordkin.runs.launch import TrainerProcess

    with TrainerProcess() as trainer:
        from wordkin.config import TrainConfig
        from wordkin.runs import training
        from wordkin.runs.progress import training_bar
        from wordkin.store.registry import Store

        config = TrainConfig.parse(options)
        with training_bar() if progress else nullcontext() as report:
            outcome = training.train(trainer, Store(models), model, corpus, config, on_progress=report)
    return _with_warning(load(outcome["model"], models), outcome["message"], config.promote)


def import_vectors(
    path: str | os.PathLike[str],
    model: str = "default",
    models: Folder = None,
    promote: "Promotion" = "auto",
    *,
    encoding: str = "utf-8",
    member: str | None = None,
    ignore_row_count: bool = False,
) -> "Model":
    """Publishes a word2vec, GloVe, fastText `.vec` or Parquet file. `manifest["imported"]` lists any rows left out.

    `encoding` is that of its keys. `member` picks one file of an archive. `ignore_row_count` overrules its header.

    >>> wordkin.import_vectors("glove.txt", model="glove")
    <Model glove@1: 2 words, dim 3>
    """
    from wordkin.formats.importing import ImportOptions, import_file
    from wordkin.store.registry import Store

    options = ImportOptions(encoding=encoding, member=member, ignore_row_count=ignore_row_count)
    outcome = import_file(Store(models), model, Path(path), promote=promote, options=options)
    if skipped := outcome["skipped"]:
        warnings.warn(f"{outcome['skipped_count']:,} rows were left out, the first being {skipped[0]}.", stacklevel=2)
    return _with_warning(load(outcome["model"], models), outcome["message"], promote)


def set_items(
    table: Any,
    key_column: str | None = None,
    model: str = "default",
    models: Folder = None,
    *,
    encoding: str = "utf-8",
    delimiter: str | None = None,
    header: bool | None = None,
) -> "Loaded":
    """Replaces a model's catalogue with a file or a data frame. `key_column` has the items' ids.

    >>> wordkin.set_items("items.csv", key_column="sku", model="shop")["fields"]
    {'price': 'number', 'in_stock': 'boolean'}
    """
    from wordkin.catalogue.live import LiveCatalogue
    from wordkin.store.registry import Store
    from wordkin.tables.reader import table_options

    options = table_options(encoding, delimiter, header)
    with system_errors():
        return LiveCatalogue(Store(models), model).replace(table, key_column, options)


def update_items(items: Mapping[Any, Mapping[str, Any] | None], model: str = "default", models: Folder = None) -> None:
    """Changes some fields of some items of a model's catalogue, or adds them. None in an item's place removes it.

    >>> wordkin.update_items({"007": {"in_stock": False}, "SKU-9": None}, model="shop")
    """
    from wordkin.catalogue.live import LiveCatalogue
    from wordkin.store.registry import Store

    with system_errors():
        LiveCatalogue(Store(models), model).files.change(items)


def _with_warning(model: "Model", message: str, promote: "Promotion") -> "Model":
    """Warns of a version that the gate held, or that went live with a caution."""
    from wordkin.release.safeguards import is_ruined

    left_out = model.manifest["corpus"]["left_out"] if not model.is_imported else {}
    has_caution = "refresh_vectors" in model.manifest or is_ruined(model) or bool(left_out)
    if has_caution if model.manifest["went_live"] else promote == "auto":
        warnings.warn(message, stacklevel=3)
    return model
