"""An event log as sessions: each one's items in order, with their times. DuckDB sorts it, on disk where it is large."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordkin.arrays import Array, Ints
from wordkin.config import ReadingOptions
from wordkin.errors import BadInput, WordkinError
from wordkin.system.cores import ordered_map
from wordkin.tables.columns import read_columns
from wordkin.tables.fillers import placeholders, without_fillers
from wordkin.tables.reader import open_table
from wordkin.tables.sql import scratch_database
from wordkin.tables.table import Column, Table, Tally, fold
from wordkin.tables.times import sort_key
from wordkin.text.packing import members

_BATCH = 1 << 20  # sorted events
_EPOCH = 3e8, 4e9  # seconds since 1970 that are taken for dates: 1979 to 2096
_FEWEST_PASTED = 1000  # rows, whose two halves are never alike by chance
NO_CUSTOMER = -1

Tables = Callable[[], Iterable[Table]]  # opens a log's tables afresh


class Events(NamedTuple):
    """Some events, in order. Each array has an entry for each."""

    sessions: Ints  # numbered from 0, in the order of their last events
    items: Ints  # places in `EventLog.items`
    customers: Ints  # numbered from 0, or NO_CUSTOMER
    seconds: Ints  # since 1970, or 0 where the log has no calendar times
    is_tied: Array  # whether it has the time of the event before it in its session


class EventLog:
    """Numbers stand for its items, sessions and customers. A session belongs to one customer or to none."""

    def __init__(self, database: duckdb.DuckDBPyConnection, *, is_timed: bool, fillers: Counter[str]) -> None:
        self._database, self.is_timed = database, is_timed
        self.fillers = fillers  # what was taken out of lists of items
        self.items: list[str] = self._column("SELECT item FROM items ORDER BY code").to_pylist()
        self.size, self.session_count = _row(database, "SELECT count(*), (SELECT count(*) FROM sessions) FROM coded")
        self._seconds = _calendar_seconds(database) if is_timed and self.size else None
        self.has_calendar = self._seconds is not None

    def batches(self, *, by_customer: bool = False) -> Iterator[Events]:
        """Session by session, or `by_customer` and then by session."""
        query: Any = self._database.sql(f"""
            SELECT number, code, owner, time,
                least(greatest(coalesce(ceil({self._seconds or 0}), 0), 0), 4294967295)::UINTEGER AS seconds
            FROM coded JOIN sessions USING (session, customer)
            ORDER BY {"owner," if by_customer else ""} number, time, place
        """)
        before = None  # the last event of the batch before
        for batch in query.to_arrow_reader(_BATCH):
            sessions, times = batch["number"].to_numpy(), batch["time"]
            is_tied = np.zeros(len(batch), bool)
            if self.is_timed:
                is_tied[1:] = pc.equal(times[1:], times[:-1]).to_numpy(False) & (np.diff(sessions) == 0)
                is_tied[0] = before is not None and before == (sessions[0], times[0])
                before = sessions[-1], times[-1]
            items, customers, seconds = (batch[name].to_numpy() for name in ("code", "owner", "seconds"))
            yield Events(sessions, items, customers, seconds, is_tied)

    def each_session(self, *, by_customer: bool = False) -> Iterator[tuple[int, Ints]]:
        """Each session's customer and items."""
        session, customer, pieces = -1, NO_CUSTOMER, list[Ints]()  # a session may run on into the next batch
        for events in self.batches(by_customer=by_customer):
            starts = np.flatnonzero(np.diff(events.sessions, prepend=-1)).tolist()
            owners = zip(events.sessions[starts].tolist(), events.customers[starts].tolist(), strict=True)
            for start, stop, (number, owner) in zip(starts, [*starts[1:], None], owners, strict=True):
                if number != session and pieces:
                    yield customer, pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
                    pieces = []
                session, customer = number, owner
                pieces.append(events.items[start:stop])
        if pieces:
            yield customer, np.concatenate(pieces)

    def session_names(self) -> Column:
        return self._column("SELECT session FROM sessions ORDER BY number")

    def customer_names(self) -> Column:
        return self._column(
            f"SELECT first(customer) FROM sessions WHERE owner != {NO_CUSTOMER} GROUP BY owner ORDER BY owner"
        )

    def _column(self, query: str) -> Column:
        found: Any = self._database.sql(query)
        return found.to_arrow_table().column(0)


@contextmanager
def open_log(
    tables: Tables, options: ReadingOptions, workspace: Path, tally: Tally, report: Callable[[], None] = lambda: None
) -> Iterator[EventLog]:
    """Rows that only repeat others are left out, as are those that lack a field. `report` is called as reading goes on."""
    with _database(workspace / "events") as database:
        reader = _Reader(options, report, with_other_columns=bool(options.time_column))
        try:
            _load(database, reader.events(tables()))
        except BadInput:
            if not reader.has_other_columns:
                raise
            # A column that nobody asked for can't be read, so rows are told apart by those that were named.
            reader = _Reader(options, report, with_other_columns=False)
            _load(database, reader.events(tables()))
        tally.rows += reader.tally.rows
        tally.left_out += reader.tally.left_out
        if options.time_column:
            repeated = _number_items(database, time=sort_key(database, options.time_column, options.time_format))
            tally.left_out["repeat another row"] += repeated
        else:
            tally.left_out["repeat a whole file"] += _drop_repeated_files(database)
            _number_items(database, time=None)
        _number_sessions(database, has_customers=bool(options.customer_column))
        yield EventLog(database, is_timed=bool(options.time_column), fillers=reader.fillers)


@contextmanager
def open_log_files(files: Mapping[str, Path], options: ReadingOptions) -> Iterator[EventLog]:
    """Just as training reads them. `files` has what errors call each."""

    def tables() -> Iterator[Table]:
        inside = (member for name, path in files.items() for member in members(path, name))
        opened = (open_table(member, options.table_options, options.columns) for member in inside)
        return (table for table in opened if isinstance(table, Table))

    with tempfile.TemporaryDirectory() as spill, open_log(tables, options, Path(spill), Tally()) as log:
        yield log


class _Reader:
    """Turns tables into batches of events, which have the columns of the table `events`, and then any others."""

    def __init__(self, options: ReadingOptions, report: Callable[[], None], *, with_other_columns: bool) -> None:
        self._options, self._report, self._with_other_columns = options, report, with_other_columns
        named = {"time": options.time_column, "customer": options.customer_column}
        self._fields = ["session", "item", *(field for field, column in named.items() if column)]
        self._placeholders = placeholders(options.null_values)
        self.tally, self.fillers, self.has_other_columns = Tally(), Counter[str](), False

    def events(self, tables: Iterable[Table]) -> Iterator[tuple[int, pa.Table]]:
        """With the number of each batch's table."""
        for number, table in enumerate(tables):
            places, others = table.find(self._options.columns), []
            if self._with_other_columns:  # by name, since two exports may have them in different orders
                others = [place for place, name in enumerate(table.columns) if name and place not in places]
                others.sort(key=lambda place: fold(table.columns[place]))
                self.has_other_columns |= bool(others)
            names = [*self._fields, *(f"other_{at}" for at in range(len(others)))]
            ids = [place for place, field in zip(places, self._fields, strict=True) if field != "time"]
            for batch in read_columns(table, [*places, *others], self._options.null_values, self.tally, ids=ids):
                yield number, self._complete(self._one_item_each(pa.table(batch, names)))
                self._report()

    def _one_item_each(self, rows: pa.Table) -> pa.Table:
        """A row with a list of items is an event for each. Their places in the list tell them apart."""
        for field in self._fields:
            if field != "item" and pa.types.is_list(rows[field].type):
                raise BadInput(f"The {field} column holds lists. For a column of baskets, name it as the text_column.")
        if not pa.types.is_list(rows["item"].type):
            return rows
        items = without_fillers(rows["item"].combine_chunks(), self._placeholders, self.fillers)
        owners = pc.list_parent_indices(items).to_numpy()
        events = rows.take(owners).set_column(1, "item", items.flatten())
        return events.append_column("other_place", pa.array(np.arange(len(owners)) - owners.searchsorted(owners)))

    def _complete(self, events: pa.Table) -> pa.Table:
        """A row that lacks a field is not an event. One with no customer is a guest's."""
        for field in self._fields:
            column = events[field]
            is_missing, is_placeholder = column.is_null(), pc.is_in(column, self._placeholders)
            if field == "customer":
                customers = pc.if_else(pc.or_(is_missing, is_placeholder), "", column)
                return events.set_column(events.column_names.index(field), field, customers)
            if field == "item":
                is_missing = pc.or_kleene(is_missing, pc.match_substring(column, "\0"))
            self.tally.left_out[f"have no {field}"] += pc.sum(is_missing).as_py() or 0
            for entry in pc.value_counts(column.filter(is_placeholder)).to_pylist():
                self.tally.left_out[f"have the placeholder {entry['values']!r} as their {field}"] += entry["counts"]
            if pc.any(is_left_out := pc.or_(is_missing, is_placeholder)).as_py():
                events = events.filter(pc.invert(is_left_out))
        return events


def _load(database: duckdb.DuckDBPyConnection, batches: Iterable[tuple[int, pa.Table]]) -> None:
    """`rest` is a hash of a row's other columns. A guest's `customer` is empty."""

    def insert(batch: tuple[int, pa.Table]) -> None:
        file, events = batch
        names = events.column_names
        time, customer = "time" if "time" in names else "NULL", "customer" if "customer" in names else "''"
        rest = ", ".join(["0", *(name for name in names if name.startswith("other_"))])
        columns = f"session, item, {time} AS time, {customer} AS customer, hash({rest}) AS rest, {file} AS file"
        database.from_arrow(events).project(columns).insert_into("events")

    database.execute("""
        CREATE OR REPLACE TABLE events (session TEXT, item TEXT, time TEXT, customer TEXT, rest UBIGINT, file INTEGER);
        BEGIN
    """)
    try:
        for _ in ordered_map(insert, batches, threads=1):  # each while the next is read
            pass
    except BadInput:
        database.rollback()
        raise
    database.commit()


def _row(database: duckdb.DuckDBPyConnection, query: str) -> Sequence[Any]:
    return database.execute(query).fetchall()[0]


def _drop_repeated_files(database: duckdb.DuckDBPyConnection) -> int:
    """Whether one was given twice, or pasted after itself. Returns the number of rows that go."""
    rows, files = _row(database, "SELECT count(*), count(DISTINCT file) FROM events")
    if files > 1:
        return _row(
            database,
            """
            DELETE FROM events WHERE file NOT IN (
                WITH firsts AS (SELECT file, min(rowid) AS first FROM events GROUP BY file),
                contents AS (
                    SELECT file, bit_xor(hash([session, item, customer, (events.rowid - first)::TEXT]::TEXT)) AS content
                    FROM events JOIN firsts USING (file) GROUP BY file
                )
                SELECT min(file) FROM contents GROUP BY content
            )""",
        )[0]
    if rows < _FEWEST_PASTED or rows % 2:
        return 0
    half = rows // 2
    alike = f"SELECT bit_xor(hash(session || ' ' || item || ' ' || rowid % {half})) = 0 FROM events"
    # The first row of each half is compared first, as that settles nearly every log at once.
    if not (_row(database, f"{alike} WHERE rowid IN (0, {half})")[0] and _row(database, alike)[0]):
        return 0
    return _row(database, f"DELETE FROM events WHERE rowid >= {half}")[0]


def _number_items(database: duckdb.DuckDBPyConnection, time: str | None) -> int:
    """Replaces `events` by `coded`, whose items and times are numbers, which sort quicker.

    With a `time`, rows that are alike become one. Returns the number of rows that go.
    """
    (rows,) = _row(database, "SELECT count(*) FROM events")
    coded = f"""
        SELECT session, customer, code, {time or 0} AS time, rest, events.rowid AS place FROM events JOIN items USING (item)
    """
    if time:
        coded = f"""
            SELECT session, customer, code, time, min(place) AS place FROM ({coded}) GROUP BY session, customer, code, time, rest
        """
    database.execute(f"""
        CREATE TABLE items AS
            SELECT item, (row_number() OVER (ORDER BY min(rowid)) - 1)::INTEGER AS code FROM events GROUP BY item;
        CREATE TABLE coded AS {coded};
        DROP TABLE events
    """)
    return rows - _row(database, "SELECT count(*) FROM coded")[0]


def _number_sessions(database: duckdb.DuckDBPyConnection, *, has_customers: bool) -> None:
    """An id that several customers have, as where each one's orders count from 1, is a session for each of them."""
    owner = str(NO_CUSTOMER)
    if has_customers:
        # A guest who signs in part of the way through was that customer all along.
        database.execute("""
            UPDATE coded SET customer = known.customer FROM (
                SELECT session, max(customer) AS customer FROM coded WHERE customer != ''
                GROUP BY session HAVING min(customer) = max(customer)
            ) AS known WHERE coded.customer = '' AND coded.session = known.session
        """)
        owner = f"CASE WHEN customer = '' THEN {NO_CUSTOMER} ELSE dense_rank() OVER (ORDER BY customer = '', customer) - 1 END"
    database.execute(f"""
        CREATE TABLE sessions AS
            SELECT session, customer, ({owner})::INTEGER AS owner,
                (row_number() OVER (ORDER BY max(time), max(place)) - 1)::INTEGER AS number
            FROM coded GROUP BY session, customer
    """)


def _calendar_seconds(database: duckdb.DuckDBPyConnection) -> str | None:
    """An expression for the seconds since 1970, or None where the times only give an order, as 1, 2, 3 or 09:30 do."""
    (kind,) = _row(database, "SELECT typeof(time) FROM coded LIMIT 1")
    is_date = kind.startswith(("TIMESTAMP", "DATE"))
    if kind.startswith("TIME") and not is_date:
        return None
    number = "epoch(time)" if is_date else "time::DOUBLE"
    (usual,) = _row(
        database, f"SELECT median(time) FROM (SELECT {number} AS time FROM coded ORDER BY hash(place) LIMIT 999)"
    )
    if is_date:
        return number if usual > 0 else None  # strptime puts a clock with no date in 1900
    for form, scale in {"%Y%m%d": 1, "%Y%m%d%H%M%S": 1e6}.items():
        if 19790101 <= usual / scale < 20970101:
            return f"epoch(try_strptime(try_cast(time AS BIGINT)::TEXT, '{form}'))"
    units = (per_second for per_second in (1, 1e3, 1e6, 1e9) if _EPOCH[0] <= usual / per_second < _EPOCH[1])
    return next((f"{number} / {per_second}" for per_second in units), None)


@contextmanager
def _database(spill: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    try:
        with scratch_database(spill, autoinstall_known_extensions=False) as database:
            yield database
    except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
        raise WordkinError(f"The event log could not be sorted: {error}") from None
