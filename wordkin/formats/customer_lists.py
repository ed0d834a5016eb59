"""A list for every customer of a log, made a batch at a time, so that memory doesn't grow with their number."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from wordkin.config import TrainConfig
from wordkin.errors import BadInput, system_errors
from wordkin.evaluation.evaluate import log_config
from wordkin.evaluation.next_item import rows_or_marks
from wordkin.formats.ranked_tables import RankedTable
from wordkin.formats.writers import table_pieces, write_pieces
from wordkin.queries.filters import Search
from wordkin.queries.recommend import ranked, require_session_model
from wordkin.search.sessions import LONGEST_HISTORY, Histories, Sessions, latest
from wordkin.store.runs import Corpus, write_corpus
from wordkin.tables.events import NO_CUSTOMER, EventLog, open_log_files
from wordkin.text.packing import compression_of

_AS_TRAINED = "session_column", "item_column", "time_column", "customer_column", "time_format", "null_values"
_RESULTS, _EVENTS = 1 << 17, 1 << 19  # the most of each in a batch


def recommend_all(
    search: Search, log: Corpus, output: Path | None, columns: Mapping[str, Any], *, repeats: bool
) -> pa.Table | None:
    """`columns` overrule those that the version was trained with. With no `output`, it returns the table."""
    trained = search.view.version.manifest.get("config", {})
    config = log_config({name: trained[name] for name in _AS_TRAINED if trained.get(name) is not None} | dict(columns))
    if config.customer_column:
        require_session_model(search.view, option="customer_column")
    as_csv = output is not None and _is_csv(output)
    table = RankedTable(search, owner="customer", item="item", for_spreadsheets=as_csv)
    with system_errors(), _opened(log, config) as events:
        batches = _batches(search, table, events, has_customers=bool(config.customer_column), repeats=repeats)
        if output is None:
            return pa.Table.from_batches(batches, table.schema)
        write_pieces(output, table_pieces(table.schema, batches, as_csv=as_csv))
        return None


def _is_csv(output: Path) -> bool:
    suffix = Path(output.stem if compression_of(output) else output.name).suffix.lower()
    if suffix not in ("", ".csv", ".parquet"):
        raise BadInput(f"The lists can't be written as {suffix}. End the name in .parquet or .csv.", option="output")
    return suffix != ".parquet"


@contextmanager
def _opened(log: Corpus, config: TrainConfig) -> Iterator[EventLog]:
    with tempfile.TemporaryDirectory() as folder:
        sources = write_corpus(Path(folder), log, config)
        with open_log_files({source["name"]: Path(folder, source["path"]) for source in sources}, config) as events:
            yield events


def _batches(
    search: Search, table: RankedTable, log: EventLog, *, has_customers: bool, repeats: bool
) -> Iterator[pa.RecordBatch]:
    """With no customers, each session stands for one, and its items are the session so far. Guests get no list."""
    names = log.customer_names() if has_customers else log.session_names()
    if not len(names):
        raise BadInput(f"The log has no {'customers' if has_customers else 'events'}, so there is no list to make.")
    done = 0
    for batch in _in_batches(_histories(search, log, has_customers=has_customers), max(1, _RESULTS // search.k)):
        if has_customers:
            sessions = Sessions.of([()] * len(batch), Histories.of(batch))
        else:
            sessions = Sessions.of([[row for row in rows[-LONGEST_HISTORY:] if row >= 0] for (rows,) in batch])
        yield table.batch(names[done : done + len(batch)].combine_chunks(), ranked(search, sessions, repeats=repeats))
        done += len(batch)


def _histories(search: Search, log: EventLog, *, has_customers: bool) -> Iterator[Sequence[list[int]]]:
    rows = np.array(rows_or_marks(search.view, log.items), int)
    if not has_customers:
        yield from ([rows[items].tolist()] for _, items in log.each_session())
        return
    for customer, sessions in groupby(log.each_session(by_customer=True), itemgetter(0)):
        if customer != NO_CUSTOMER:
            yield latest([rows[items].tolist() for _, items in sessions])


def _in_batches(histories: Iterator[Sequence[list[int]]], most: int) -> Iterator[list[Sequence[list[int]]]]:
    batch, events = [], 0
    for history in histories:
        batch.append(history)
        if (events := events + sum(map(len, history))) >= _EVENTS or len(batch) == most:
            yield batch
            batch, events = [], 0
    if batch:
        yield batch
