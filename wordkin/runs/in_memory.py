"""Writes a corpus that a program holds, as token lists or as a table, where the training process can read it."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from wordkin.errors import BadInput
from wordkin.runs.request import SENTENCES, Source
from wordkin.store.disk import replacing
from wordkin.tables.frames import FRAME, as_arrow, as_token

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
