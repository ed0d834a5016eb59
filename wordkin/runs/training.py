"""Trains from this process, as the command line and `wordkin.train` do."""

import os
from collections.abc import Callable, Iterable

from wordkin.config import TrainConfig
from wordkin.errors import BadInput, system_errors
from wordkin.release.publish import Published
from wordkin.runs.launch import Progress, TrainerProcess
from wordkin.runs.request import Source, corpus_files, write_request, write_sentences
from wordkin.store.refs import check_name
from wordkin.store.registry import Store
from wordkin.store.workspace import temporary_workspace

Paths = str | os.PathLike[str] | list[str] | list[os.PathLike[str]]
Corpus = Paths | Iterable[Iterable[str]]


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
    given = [corpus] if isinstance(corpus, str | os.PathLike) else corpus
    paths = [path for path in given if isinstance(path, str | os.PathLike)] if isinstance(given, list | tuple) else []
    with system_errors():
        sources = [Source(path=str(file.absolute()), name=str(file)) for file in corpus_files(paths)]
        if sources and len(paths) < len(given):  # type: ignore[arg-type]
            raise BadInput("A corpus is either paths or lists of tokens, and not a mix of the two.")
        with temporary_workspace(store) as workspace:
            write_request(store, workspace, model, config, sources, ranks=ranks)
            if not sources:
                write_sentences(workspace, given)  # type: ignore[arg-type]
            return trainer.run(store, workspace, on_progress)
