"""Trains from this process, as the command line and `wordkin.train` do."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

from wordkin.config import TrainConfig
from wordkin.errors import BadInput, system_errors
from wordkin.release.publish import Published
from wordkin.runs.in_memory import write_frame, write_records, write_sentences
from wordkin.runs.launch import Progress, TrainerProcess
from wordkin.runs.request import Source, check_for_sentences, corpus_files, write_request
from wordkin.store.refs import check_name
from wordkin.store.registry import Store
from wordkin.store.workspace import temporary_workspace
from wordkin.tables.frames import is_frame

Paths = str | os.PathLike[str] | list[str] | list[os.PathLike[str]]
Corpus = Paths | Iterable[Iterable[str | int]] | Iterable[Mapping[str, Any]] | Any  # the last is a data frame


def train(
    trainer: TrainerProcess,
    store: Store,
    model: str,
    corpus: Corpus,
    config: TrainConfig,
    *,
    on_progress: Callable[[Progress], None] | None,
    ranks: bool = False,
) -> Published:
    check_name(model)
    with system_errors():
        sources = _files(corpus)  # so that a wrong path leaves no store behind
        with temporary_workspace(store) as workspace:
            write_request(
                store, workspace, model, config, sources or write_corpus(workspace, corpus, config), ranks=ranks
            )
            return trainer.run(store, workspace, on_progress)


def write_corpus(workspace: Path, corpus: Any, config: TrainConfig) -> list[Source]:
    """Its files, which for a table in memory are written here. None for lists of tokens, which become SENTENCES."""
    if files := _files(corpus):
        return files
    if is_frame(corpus):
        return [write_frame(workspace, corpus, config.columns)]
    if isinstance(corpus, Mapping) or not hasattr(corpus, "__iter__"):
        raise BadInput(f"A corpus is paths, lists of tokens, a data frame or a list of rows, and not {corpus!r:.60}.")
    items: Iterator[Any] = iter(corpus)
    first = list(islice(items, 1))
    if first and isinstance(first[0], Mapping):
        return [write_records(workspace, chain(first, items))]
    check_for_sentences(config)  # before a long stream of them is read
    write_sentences(workspace, chain(first, items))
    return []


def _files(corpus: Corpus) -> list[Source]:
    given = [corpus] if isinstance(corpus, str | os.PathLike) else corpus if isinstance(corpus, list | tuple) else []
    paths = [path for path in given if isinstance(path, str | os.PathLike)]
    if paths and len(paths) < len(given):
        raise BadInput("A corpus is either paths or lists of tokens, and not a mix of the two.")
    for path in paths:
        if isinstance(path, str) and _reads_as_text(path) and not os.path.exists(path):
            raise BadInput(
                f"A string is a file's path, and {path[:60]!r} does not exist. To train on sentences, give lists of "
                'tokens, as [text.split() for text in texts], or rows, as [{"text": text} for text in texts].'
            )
    return [Source(path=str(file.absolute()), name=str(file)) for file in corpus_files(paths)]


def _reads_as_text(string: str) -> bool:
    return not re.search(r"\.\w{1,8}$|^\S*/", string)
