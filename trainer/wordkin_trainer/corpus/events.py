"""An event log as sentences: each session's items, in order. DuckDB sorts it, on disk where it is large."""

import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from wordkin.errors import BadInput, WordkinError

_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")


def _dated(*days: str) -> str:
    return f"try_strptime(time, {[day + clock for day in days for clock in _CLOCKS]})"


# Ways to read the whole time column. The last two can both fit, and then the column is ambiguous.
_READINGS = (
    "try_cast(time AS DECIMAL(38, 9))",
    r"CASE WHEN regexp_matches(time, '^\d{4}[-/]') THEN try_cast(time AS TIMESTAMPTZ) END",
    r"CASE WHEN regexp_matches(time, '^\d\d?:') THEN try_cast(time AS TIME) END",
    _dated("%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%d %B %Y", "%B %d, %Y"),
    _dated("%d/%m/%Y", "%d-%m-%Y"),
    _dated("%m/%d/%Y", "%m-%d-%Y"),
)


def sessions(batches: Iterable[pa.RecordBatch], time_column: str | None, workspace: Path) -> Iterator[pa.Array]:
    """Items, with a null after each session. A row without a session or an item is not an event, and is left out."""
    spill = workspace / "events"
    shutil.rmtree(spill, ignore_errors=True)  # from an attempt that was killed
    spill.mkdir()
    settings: dict[str, Any] = {"memory_limit": "500MB", "threads": 2, "autoinstall_known_extensions": False}
    try:
        with duckdb.connect(config={**settings, "temp_directory": str(spill)}) as database:
            database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            database.execute("CREATE TABLE events (session TEXT, item TEXT, time TEXT)")
            time = 'trim("2")' if time_column else "NULL"
            for batch in batches:
                database.from_arrow(batch).select(f'trim("0") AS session, trim("1") AS item, {time}').filter(
                    "session != '' AND item != '' AND NOT contains(item, chr(0))"
                ).insert_into("events")
            order = f"{_time_order(database, time_column)}, rowid" if time_column else "rowid"
            previous = None
            query: Any = database.sql(f"SELECT session, item FROM events ORDER BY session, {order}")
            for batch in query.to_arrow_reader(1 << 19):
                codes = batch["session"].dictionary_encode().indices.to_numpy()
                starts = np.flatnonzero(np.diff(codes, prepend=0 if batch["session"][0].as_py() == previous else -1))
                rows = np.insert(np.arange(len(codes)), starts, -1)
                previous = batch["session"][-1].as_py()
                yield batch["item"].take(pa.array(rows, mask=rows < 0))
    except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
        raise WordkinError(f"The event log could not be sorted: {error}") from None
    finally:
        shutil.rmtree(spill, ignore_errors=True)


def _time_order(database: duckdb.DuckDBPyConnection, column: str) -> str:
    def misfit(reading: str) -> tuple[str, str | None, int] | None:
        rows = database.execute(f"SELECT session, time, rowid FROM events WHERE ({reading}) IS NULL LIMIT 1").fetchall()
        return rows[0] if rows else None

    fix = "Write times as numbers, or as 2024-01-31 09:30:00."
    misfits = []
    for reading in _READINGS:
        if found := misfit(reading):
            misfits.append(found)
        elif reading == _READINGS[-2] and not misfit(_READINGS[-1]):
            (time,) = database.execute("SELECT first(time) FROM events").fetchall()[0]
            raise BadInput(f"The column {column!r} has dates such as {time!r}, which may be day or month first. {fix}")
        else:
            return reading
    session, time, _ = max(misfits, key=lambda found: found[2])
    raise BadInput(
        f"The column {column!r} has {time or ''!r} in session {session!r}, which is not a time like the rest. {fix}"
    )
