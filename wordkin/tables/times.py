"""Works out how an event log's times are written, as a DuckDB expression that orders them."""

from itertools import product

import duckdb

from wordkin.errors import BadInput

_SAMPLE = 2000  # times on which readings are tried first, since trying one on every row takes a while
_CLOCKS = (
    "",
    " %H:%M",
    " %H:%M:%S",
    " %H:%M:%S.%f",
    " %I:%M %p",
    " %I:%M:%S %p",
    " %I:%M%p",
    " %H:%M:%S %z",
    ", %H:%M:%S",
    ", %I:%M:%S %p",
)
_FIX = "Name their form with `time_format`, such as %d/%m/%Y %H:%M, or write them as 2024-01-31 09:30:00."
# strptime reads a year of two digits as a year of four, so each reading also says what its times look like.
_HAS_YEAR, _SHORT_YEAR = r"\d{4}", r"^\d\d?[-/.](\d\d?|[A-Za-z]{3})[-/.]\d\d?([^\d]|$)"
_CASTS = (
    "CASE WHEN NOT contains(time, '.') THEN try_cast(time AS BIGINT) END",
    "try_cast(time AS DECIMAL(38, 9))",
    "CASE WHEN time[5] IN ('-', '/') AND NOT time[3] IN ('-', '/') THEN try_cast(time AS TIMESTAMPTZ) END",
    r"CASE WHEN regexp_matches(time, '^\d\d?:') THEN try_cast(time AS TIME) END",
)


def _formats(*days: str) -> list[str]:
    spelled = dict.fromkeys(day.replace("/", mark) for day in days for mark in "/-")
    return [day + clock for day, clock in product(spelled, _CLOCKS)]


# More than one of these can fit a whole column, and then it may be ambiguous.
_FORMATS = (
    (r"^\d{4}", _formats("%Y/%m/%d", "%Y.%m.%d") + _formats("%Y%m%d")[1:]),
    (_HAS_YEAR, _formats("%d.%m.%Y", "%d %b %Y", "%d/%b/%Y", "%b %d, %Y", "%b %d %Y", "%d %B %Y", "%B %d, %Y", "%a, %d %b %Y")),
    (_HAS_YEAR, ["%d/%b/%Y:%H:%M:%S %z", "[%d/%b/%Y:%H:%M:%S %z]", "%a %b %d %H:%M:%S %z %Y", "%a %b %d %H:%M:%S %Y", "%a, %d %b %Y %H:%M:%S GMT"]),
    (r"^\d\d?[-/]\d\d?[-/]\d{4}", _formats("%d/%m/%Y")),
    (r"^\d\d?[-/]\d\d?[-/]\d{4}", _formats("%m/%d/%Y")),
    (_SHORT_YEAR, _formats("%d/%m/%y", "%d.%m.%y", "%d/%b/%y")),
    (_SHORT_YEAR, _formats("%m/%d/%y")),
    (_SHORT_YEAR, _formats("%y/%m/%d")),
    (r"^\d\d?:", ["%I:%M %p", "%I:%M:%S %p"]),
)  # fmt: skip


def sort_key(database: duckdb.DuckDBPyConnection, column: str, time_format: str | None) -> str:
    """The expression for the table `events`. It is null for no row."""
    database.execute(f"CREATE TABLE sample AS SELECT session, time, rowid AS place FROM events LIMIT {_SAMPLE}")
    if time_format:
        readings = [_checked(database, time_format)]
    else:
        readings = [*_CASTS, *(_quickest(database, shape, formats) for shape, formats in _FORMATS)]
    misfits, fitting = [], []
    for reading in readings:
        if misfit := _misfit(database, reading, "sample", "place") or _misfit(database, reading, "events", "rowid"):
            misfits.append(misfit)
        elif reading in _CASTS:
            return reading
        else:
            fitting.append(reading)
    if not fitting:
        session, time, _ = max(misfits, key=lambda found: found[2])  # of the reading that got farthest
        form = f"a time of the form {time_format}." if time_format else f"a time like the rest. {_FIX}"
        raise BadInput(f"The column {column!r} has {time!r} in session {session!r}, which is not {form}")
    for other in fitting[1:]:
        if example := _disagreement(database, fitting[0], other):
            raise BadInput(
                f"The column {column!r} has dates such as {example!r}, which may be day or month first, or year first. {_FIX}"
            )
    return fitting[0]


def _literal(text: str) -> str:
    return str(duckdb.ConstantExpression(text))


def _checked(database: duckdb.DuckDBPyConnection, time_format: str) -> str:
    reading = f"try_strptime(time, {_literal(time_format)})"
    try:
        database.execute(f"SELECT {reading} FROM sample")
    except duckdb.Error as error:
        raise BadInput(f"time_format {time_format!r} is not one of strptime's: {str(error).splitlines()[0]}") from None
    return reading


def _quickest(database: duckdb.DuckDBPyConnection, shape: str, formats: list[str]) -> str:
    """strptime tries its formats in turn, so those that fit the first time go first."""
    (first,) = database.execute("SELECT first(time) FROM sample").fetchall()[0]
    tries = ", ".join(f"try_strptime($1, {_literal(form)}) IS NULL" for form in formats)
    fails = database.execute(f"SELECT {tries}", [first or ""]).fetchall()[0]
    ordered = ", ".join(_literal(form) for _, form in sorted(zip(fails, formats, strict=True)))
    return f"CASE WHEN regexp_matches(time, '{shape}') THEN try_strptime(time, [{ordered}]) END"


def _misfit(database: duckdb.DuckDBPyConnection, reading: str, table: str, place: str) -> tuple[str, str, int] | None:
    rows = database.execute(f"SELECT session, time, {place} FROM {table} WHERE ({reading}) IS NULL LIMIT 1").fetchall()
    return rows[0] if rows else None


def _disagreement(database: duckdb.DuckDBPyConnection, one: str, other: str) -> str | None:
    """A time that the two readings put in different places. If there is none, it doesn't matter which is right."""
    ranks = f"rank() OVER (ORDER BY {one}) != rank() OVER (ORDER BY {other})"
    rows = database.execute(f"SELECT time FROM (SELECT DISTINCT time FROM events) QUALIFY {ranks} LIMIT 1").fetchall()
    return rows[0][0] if rows else None
