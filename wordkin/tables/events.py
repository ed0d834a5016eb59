"""An event log as sentences: each session's items, in order. DuckDB sorts it, on disk where it is large."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordkin.errors import BadInput, WordkinError
from wordkin.system.cores import cores, ordered_map
from wordkin.system.limits import memory_limit
from wordkin.tables.columns import with_line_ends
from wordkin.tables.table import Column, Tally
from wordkin.tables.times import sort_key

_MEMORY = 10**9  # past it, DuckDB works on disk
_LEAST_MEMORY = 250e6  # with which it can still sort on disk
_MOST_THREADS = 4  # each takes a share of that memory
_BATCH = 1 << 20  # sorted events
_FIELDS = "session", "item", "time"


def sessions(
    batches: Iterable[list[Column]], workspace: Path, tally: Tally, *, time_column: str | None, time_format: str | None
) -> Iterator[Column]:
    """Items, with a null after each session. The sessions come in the order of their last events.

    The blocks are dictionary arrays, which all share one dictionary.

    Each batch has the sessions, the items and, with a `time_column`, the times.
    """
    with _database(workspace / "events") as database:
        _load(database, (_events(batch, tally) for batch in batches))
        dictionary = _number_items(database, time=sort_key(database, time_column, time_format) if time_column else "0")
        query: Any = database.sql("""
            WITH numbered AS (
                SELECT session, (row_number() OVER (ORDER BY max(time), max(place)))::UINTEGER AS number
                FROM coded GROUP BY session
            )
            SELECT number AS session, code, time FROM coded JOIN numbered USING (session) ORDER BY number, time, place
        """)
        previous = None
        for batch in query.to_arrow_reader(_BATCH):
            session, times = batch["session"].to_numpy(), batch["time"]
            is_start = np.diff(session, prepend=session[0] if previous is None else previous) != 0
            if time_column:
                tally.same_time += int((pc.equal(times[1:], times[:-1]).to_numpy(False) & ~is_start[1:]).sum())
            previous = session[-1]
            yield pa.DictionaryArray.from_arrays(with_line_ends(batch["code"], np.flatnonzero(is_start)), dictionary)


def _load(database: duckdb.DuckDBPyConnection, batches: Iterable[pa.Table]) -> None:
    def insert(events: pa.Table) -> None:
        database.from_arrow(events).insert_into("events")

    database.execute("BEGIN; CREATE TABLE events (session TEXT, item TEXT, time TEXT)")
    for _ in ordered_map(insert, batches, threads=1):  # each while the next is read
        pass
    database.commit()


def _number_items(database: duckdb.DuckDBPyConnection, time: str) -> Column:
    """Replaces `events` by `coded`, whose items and times are numbers, which sort quicker. Returns the items in order."""
    database.execute(f"""
        CREATE TABLE items AS
            SELECT item, (row_number() OVER (ORDER BY min(rowid)) - 1)::INTEGER AS code FROM events GROUP BY item;
        CREATE TABLE coded AS SELECT session, code, {time} AS time, events.rowid AS place FROM events JOIN items USING (item);
        DROP TABLE events
    """)
    names: Any = database.sql("SELECT item FROM items ORDER BY code")
    return names.to_arrow_table()["item"].combine_chunks()


def _events(batch: list[Column], tally: Tally) -> pa.Table:
    """A row that lacks a field is not an event. A row with a list of items is an event for each."""
    events = pa.table(dict(zip(_FIELDS, batch, strict=False)))
    for field in events.column_names:
        if pa.types.is_list(events[field].type):
            if field != "item":
                raise BadInput(f"The {field} column holds lists. For a column of baskets, name it as the text_column.")
            items = events[field].combine_chunks()
            events = events.take(pc.list_parent_indices(items)).set_column(1, field, items.flatten())
    for field in events.column_names:
        is_missing = events[field].is_null()
        if field == "item":
            is_missing = pc.or_kleene(is_missing, pc.match_substring(events[field], "\0"))
        if missing := pc.sum(is_missing).as_py():
            tally.left_out[f"have no {field}"] += missing
            events = events.filter(pc.invert(is_missing))
    return events if "time" in events.column_names else events.append_column("time", pa.nulls(len(events), pa.string()))


@contextmanager
def _database(spill: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    shutil.rmtree(spill, ignore_errors=True)  # from an attempt that was killed
    spill.mkdir()
    settings: dict[str, Any] = {
        "memory_limit": f"{min(_MEMORY, max(memory_limit() // 2, _LEAST_MEMORY))}B",
        "threads": min(cores(), _MOST_THREADS),
    }
    settings |= {"temp_directory": str(spill), "autoinstall_known_extensions": False}
    try:
        with duckdb.connect(config=settings) as database:
            database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            yield database
    except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
        raise WordkinError(f"The event log could not be sorted: {error}") from None
    finally:
        shutil.rmtree(spill, ignore_errors=True)
