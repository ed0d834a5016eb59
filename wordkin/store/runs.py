"""Trains from this process, as the command line and `wordkin.train` do. A corpus in memory is first written to disk."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from wordkin.config import TrainConfig
from wordkin.errors import BadInput, system_errors
from wordkin.store.outcome import Published
from wordkin.store.registry import Store, check_name
from wordkin.store.run_request import SENTENCES, Source, check_for_sentences, corpus_files, write_request
from wordkin.store.trainer_process import Progress, TrainerProcess
from wordkin.store.workspace import temporary_workspace
from wordkin.system.disk import replacing
from wordkin.tables.frames import FRAME, as_arrow, as_token, is_frame
from wordkin.tables.sql import QUERY, Query

Paths = str | os.PathLike[str] | list[str] | list[os.PathLike[str]]
Corpus = Paths | Iterable[Iterable[str | int]] | Iterable[Mapping[str, Any]] | Query | Any  # the last is a data frame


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
    if isinstance(corpus, Query):
        return [Source(path=corpus.write(workspace / "query.parquet").name, name=QUERY)]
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


# ruff: noqa: PLC0415 (Arrow, 37 ms, which a corpus of files doesn't need here)

SENTENCE_SHAPE = 'Each sentence is a list of tokens, as in [["a", "b"], ["c", "d"]]'
_BATCH = 1 << 20  # tokens


def write_sentences(workspace: Path, sentences: Iterable[Iterable[str | int]]) -> None:
    """As one column of tokens, with a null at the end of each sentence."""
    import pyarrow as pa

    schema = pa.schema([("token", pa.string())])
    with replacing(workspace / SENTENCES) as file, pa.ipc.new_stream(file, schema) as writer:
        for tokens, ends in _flatten(sentences):
            try:
                column = _as_column(tokens)
                if column.null_count != ends or b"\0" in column.buffers()[2].to_pybytes():
                    raise ValueError("one is None or holds a NUL")
            except (TypeError, ValueError) as error:
                raise BadInput(f"Every token must be an integer or a string of valid text: {error}.") from None
            writer.write_batch(pa.record_batch([column], schema))


def as_table(workspace: Path) -> Path:
    """The sentences that were written there, as a Parquet file with one column of lists, which can be sent elsewhere."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema, path = pa.schema([("text", pa.list_(pa.string()))]), workspace / "sentences.parquet"
    with pa.ipc.open_stream(workspace / SENTENCES) as batches, pq.ParquetWriter(path, schema) as writer:
        for tokens in (batch[0] for batch in batches):
            ends = np.flatnonzero(tokens.is_null().to_numpy(zero_copy_only=False))
            starts = np.append(0, ends - np.arange(len(ends))).astype(np.int32)
            writer.write_batch(pa.record_batch([pa.ListArray.from_arrays(starts, tokens.drop_null())], schema))
    return path


def _as_column(tokens: list[Any]) -> Any:
    import pyarrow as pa

    kinds = set(map(type, tokens)) - {type(None)}
    if kinds == {int} and max(map(abs, filter(None, tokens)), default=0) < 2**63:
        return pa.array(tokens, pa.int64()).cast(pa.string())
    return pa.array(tokens if kinds <= {str} else list(map(as_token, tokens)), pa.string())


def _flatten(sentences: Iterable[Any]) -> Iterator[tuple[list[Any], int]]:
    tokens: list[Any] = []
    ends = 0
    for sentence in sentences:
        if type(sentence) is not list:
            if isinstance(sentence, str | bytes | Mapping) or not hasattr(sentence, "__iter__"):
                raise BadInput(f"{SENTENCE_SHAPE}, not {sentence!r:.60}. Put texts in a table, or in a file.")
            sentence = sentence.tolist() if hasattr(sentence, "tolist") else sentence
        tokens.extend(sentence)
        tokens.append(None)
        ends += 1
        if len(tokens) > _BATCH:
            yield tokens, ends
            tokens, ends = [], 0
    if tokens:
        yield tokens, ends


def write_frame(workspace: Path, frame: Any, wanted: Sequence[str]) -> Source:
    """As Parquet, so that it is read just as the same table in a file would be."""
    import pyarrow.parquet as pq

    table = as_arrow(frame, wanted)
    with replacing(workspace / "table.parquet", sync=False) as file:
        try:
            pq.write_table(table, file, compression="none")
        except NotImplementedError as error:
            raise BadInput(f"{FRAME} has a column that holds neither text nor ids: {error}.") from None
    return Source(path="table.parquet", name=FRAME)


def write_records(workspace: Path, records: Iterable[Mapping[str, Any]]) -> Source:
    """Dictionaries are a table's rows."""

    def as_json(value: Any) -> Any:
        return value.tolist() if hasattr(value, "tolist") else str(value)

    with replacing(workspace / "rows.jsonl", sync=False) as file:
        for record in records:
            if not isinstance(record, Mapping):
                raise BadInput(f"Each row is a dictionary, as the first one is, and not {record!r:.60}.")
            file.write(json.dumps(dict(record), default=as_json).encode() + b"\n")
    return Source(path="rows.jsonl", name="The list of rows")
