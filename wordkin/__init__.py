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
import re
import warnings
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from wordkin.about import __version__
from wordkin.errors import (
    BadInput,
    Conflict,
    NoKnownWords,
    NotFound,
    Refused,
    Unavailable,
    UnknownColumns,
    UnknownWords,
    WordkinError,
)

if TYPE_CHECKING:
    from wordkin.model import Model
    from wordkin.options import Promotion
    from wordkin.queries.filters import Results, Scored
    from wordkin.remote.model import RemoteModel
    from wordkin.store.catalogues import Loaded
    from wordkin.store.registry import Store
    from wordkin.store.runs import Corpus
    from wordkin.store.trainer_process import Progress

__all__ = [
    "BadInput",
    "Conflict",
    "Model",
    "NoKnownWords",
    "NotFound",
    "Refused",
    "Results",
    "Scored",
    "Unavailable",
    "UnknownColumns",
    "UnknownWords",
    "WordkinError",
    "__version__",
    "connect",
    "import_vectors",
    "load",
    "set_items",
    "train",
    "update_items",
]

Folder = str | os.PathLike[str] | None


def __getattr__(name: str) -> Any:
    if name == "sklearn":
        return import_module("wordkin.sklearn")
    homes = {"Model": "wordkin.model", "Results": "wordkin.queries.filters", "Scored": "wordkin.queries.filters"}
    if name not in homes:
        raise AttributeError(f"module 'wordkin' has no attribute {name!r}")
    return getattr(import_module(homes[name]), name)


def load(ref: str | os.PathLike[str] = "default", models: Folder = None) -> "Model":
    """Opens `name`, `name@3` or `name@alias`, or the path or URL of a file that `model.save` wrote.

    The store is `models`, or else `WORDKIN_MODELS`, or else `./models`.

    >>> wordkin.load("default@1")
    <Model default@1: 5 words, dim 2>
    """
    from wordkin.formats.wordkin_file import SUFFIX, read_wordkin_file
    from wordkin.model import Model
    from wordkin.store.downloads import downloaded
    from wordkin.store.registry import NAME, Store
    from wordkin.stored_model import StoredModel

    store = Store(models)
    if isinstance(ref, str) and not os.path.dirname(ref):
        is_stored = re.fullmatch(NAME, ref) and store.versions(ref)
        if is_stored or not (ref.endswith(SUFFIX) or os.path.isfile(ref)):
            return StoredModel(store.load(ref), store)
    with downloaded(ref) as path:
        return Model(read_wordkin_file(Path(path), os.fspath(path)))


def connect(
    url: str, model: str | None = None, key: str | None = None, *, timeout: float | None = 600
) -> "RemoteModel":
    """A server's model, with the queries of a local one, and with training. Left out, `model` is the server's default.

    `key` is the server's, if it has one. `timeout` is the seconds that it may stay silent.
    """
    from wordkin.remote.connection import Connection
    from wordkin.remote.model import RemoteModel

    return RemoteModel(Connection(url, key, timeout), model)


def train(
    corpus: "Corpus" = None,
    model: str = "default",
    models: Folder = None,
    progress: "bool | Callable[[Progress], None]" = True,
    *,
    keep: bool = True,
    sql: str | None = None,
    **options: Any,
) -> "Model":
    """Trains on files, folders, URLs, token lists, a data frame or the rows of `sql`, and returns the version it publishes.

    `model` is the name to publish under, in the store `models`. Without `keep`, the result is in no store and nothing is
    left on disk. `progress` shows a bar, or is called with each report. `options` are the fields of
    `wordkin.config.TrainConfig`, and `continue_from` may also be a `Model`. If the gate holds the version, a warning says why.

    >>> wordkin.train([["SKU-9", "007"], ["007", "7"]], model="shop", dim=8)
    <Model shop@1: 3 words, dim 8>
    """
    from wordkin.store.trainer_process import TrainerProcess

    with TrainerProcess() as trainer, nullcontext(models) if keep else TemporaryDirectory() as folder:
        from wordkin.config import TrainConfig
        from wordkin.model import Model
        from wordkin.store import runs
        from wordkin.store.downloads import downloaded
        from wordkin.store.outcome import warn_of
        from wordkin.store.progress_bar import reporting
        from wordkin.store.registry import Store
        from wordkin.tables.sql import given_or_query

        corpus = given_or_query(corpus, sql)
        if (parent := options.get("continue_from")) is not None and not (keep and isinstance(parent, str)):
            parent = parent if isinstance(parent, Model) else load(parent, models)
            options["continue_from"] = _in_store(parent, Store(folder), model)
        config = TrainConfig.parse(options)
        with downloaded(corpus, progress=progress is True) as local, reporting(progress) as report:
            outcome = runs.train(trainer, Store(folder), model, local, config, on_progress=report)
        trained = load(outcome["model"], folder) if keep else Model(Store(folder).load(outcome["model"]))
    warn_of(outcome, config.promote)
    return trained


def _in_store(parent: "Model", store: "Store", name: str) -> str:
    """Its ref there. One from elsewhere is first stored under `name`, and not made live."""
    from wordkin.formats.importing import import_version

    with suppress(WordkinError):
        if store.describe(parent.ref)["manifest"] == parent.manifest:
            return parent.ref
    return import_version(store, name, parent.version, promote="never")["model"]


def import_vectors(
    path: str | os.PathLike[str] | Any,
    model: str = "default",
    models: Folder = None,
    promote: "Promotion" = "auto",
    *,
    encoding: str = "utf-8",
    member: str | None = None,
    ignore_row_count: bool = False,
    index: bool | None = None,
    key_column: str | None = None,
    vector_column: str | None = None,
) -> "Model":
    """Publishes a word2vec, GloVe, fastText or `.wordkin` file, a table of vectors, or gensim's `KeyedVectors`.

    `manifest["imported"]` lists any rows left out.

    `encoding` is that of its keys. `member` picks one file of an archive. `ignore_row_count` overrules its header.
    `key_column` and `vector_column` name a table's columns, where it isn't plain which they are.

    >>> wordkin.import_vectors("glove.txt", model="glove")
    <Model glove@1: 2 words, dim 3>
    """
    from wordkin.formats.importing import import_file, import_keyed_vectors
    from wordkin.options import ImportOptions
    from wordkin.store.downloads import downloaded
    from wordkin.store.outcome import warn_of
    from wordkin.store.registry import Store

    options = ImportOptions(
        encoding=encoding,
        member=member,
        ignore_row_count=ignore_row_count,
        with_index=index,
        key_column=key_column,
        vector_column=vector_column,
    )
    if isinstance(path, str | os.PathLike):
        with downloaded(path) as local:
            outcome = import_file(Store(models), model, Path(local), promote=promote, options=options)
    else:
        outcome = import_keyed_vectors(Store(models), model, path, promote=promote, index=index)
    if skipped := outcome["skipped"]:
        warnings.warn(f"{outcome['skipped_count']:,} rows were left out, the first being {skipped[0]}.", stacklevel=2)
    warn_of(outcome, promote)
    return load(outcome["model"], models)


def set_items(
    table: Any = None,
    key_column: str | None = None,
    model: str = "default",
    models: Folder = None,
    *,
    kinds: Mapping[str, str] | None = None,
    title_column: str | None = None,
    decimal: str | None = None,
    new_ids: bool = False,
    sql: str | None = None,
    encoding: str = "utf-8",
    delimiter: str | None = None,
    header: bool | None = None,
) -> "Loaded":
    """Replaces a model's catalogue with a file, a folder of parts, a data frame or the rows of `sql`.

    `key_column` has the items' ids. `kinds`, as `{"tags": "list"}`, `title_column` and `decimal` overrule what the table
    shows. The catalogue remembers all four. With `new_ids`, its keys need not be those of the live version.

    >>> wordkin.set_items("items.csv", key_column="sku", model="shop")["fields"]
    {'price': 'number', 'in_stock': 'boolean'}
    """
    from wordkin.catalogue import SchemaOptions
    from wordkin.options import table_options
    from wordkin.store.catalogues import StoredCatalogue
    from wordkin.store.downloads import downloaded
    from wordkin.store.registry import Store
    from wordkin.tables.sql import given_or_query

    schema = SchemaOptions(key_column, {} if kinds is None else kinds, title_column, decimal)
    options = table_options(encoding, delimiter, header)
    with downloaded(given_or_query(table, sql)) as local:
        return StoredCatalogue(Store(models), model).replace(local, schema, options, new_ids=new_ids)


def update_items(items: Mapping[Any, Mapping[str, Any] | None], model: str = "default", models: Folder = None) -> None:
    """Changes some fields of some items of a model's catalogue, or adds them. None in an item's place removes it.

    >>> wordkin.update_items({"007": {"in_stock": False}, "SKU-9": None}, model="shop")
    """
    from wordkin.store.catalogues import StoredCatalogue
    from wordkin.store.registry import Store

    StoredCatalogue(Store(models), model).change(items)
