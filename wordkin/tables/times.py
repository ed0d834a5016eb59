"""Works out how an event log's times are written, as a DuckDB expression that orders them."""

import re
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
_DIALECT = "DuckDB's strptime, which has no %F or %s, and whose %z takes no Z"
_FIX = (
    "Name their form with `time_format`, such as %d/%m/%Y %H:%M, or write them as 2024-01-31 09:30:00+01:00. "
    "`sql` can convert them."
)
_ZONE = re.compile(r" [A-Z]{3,5}$")  # as BST, which is Britain's and Bangladesh's
# strptime reads a year of two digits as a year of four, so each reading also says what its times look like.
_HAS_YEAR, _SHORT_YEAR = r"\d{4}", r"^\d\d?[-/.](\d\d?|[A-Za-z]{3})[-/.]\d\d?([^\d]|$)"
_ISO = r"\d{4}[-/]\d\d?[-/]\d\d?([ T]\d\d?:\d\d(:\d\d(\.\d+)?)?(Z| UTC| ?[-+]\d\d(:?\d\d)?| [A-Z]\w+/[\w/]+)?)?"
# DuckDB's casts make something of nearly anything, so each gets only the shape that has one meaning.
_CASTS = {
    r"-?\d+": "try_cast({time} AS BIGINT)",
    r"-?\d*\.?\d+": "try_cast({time} AS DECIMAL(38, 9))",
    r"-?\d*\.?\d+(e[-+]?\d+|E-\d+)?|\d\.\d{7,}E\+?\d+": "try_cast({time} AS DOUBLE)",  # not a spreadsheet's 1.7E+12
    _ISO: "try_cast(replace(replace({time}, ' +', '+'), ' -', '-') AS TIMESTAMPTZ)",
    r"\d\d?:\d\d(:\d\d(\.\d+)?)?": "try_cast({time} AS TIME)",
}


def _formats(*days: str) -> list[str]:
    spelled = dict.fromkeys(day.replace("/", mark) for day in days for mark in "/-")
    return [day + clock for day, clock in product(spelled, _CLOCKS)]


# More than one of these can fit a whole column, and then it may be ambiguous.
_FORMATS = (
    (r"^\d{4}", _formats("%Y/%m/%d", "%Y.%m.%d") + _formats("%Y%m%d")[1:]),
    (_HAS_YEAR, _formats("%d.%m.%Y", "%d %b %Y", "%d/%b/%Y", "%b %d, %Y", "%b %d %Y", "%d %B %Y", "%B %d, %Y", "%a, %d %b %Y")),
    (_HAS_YEAR, ["%d/%b/%Y:%H:%M:%S %z", "[%d/%b/%Y:%H:%M:%S %z]", "%a %b %d %H:%M:%S %z %Y", "%a %b %d %H:%M:%S %Y"]),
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
    (first,) = database.execute("SELECT coalesce(first(time), '') FROM sample").fetchall()[0]
    # A zone's short name is no offset. While all times have the same one, it doesn't bear on their order.
    zone = found[0] if (found := _ZONE.search(first)) else ""
    time = f"replace(time, {_literal(zone)}, '')" if zone else "time"
    casts = [
        f"CASE WHEN regexp_full_match({time}, '{shape}') THEN {cast.format(time=time)} END"
        for shape, cast in _CASTS.items()
    ]
    if time_format:
        readings = [_checked(database, time_format.replace(" %Z", zone or " %Z"))]
    else:
        example = first.removesuffix(zone)
        readings = [*casts, *(_quickest(database, time, example, shape, formats) for shape, formats in _FORMATS)]
    misfits, fitting = [], []
    for reading in readings:
        if misfit := _misfit(database, reading, "sample", "place") or _misfit(database, reading, "events", "rowid"):
            misfits.append(misfit)
        elif reading in casts:
            return reading
        else:
            fitting.append(reading)
    if not fitting:
        session, odd, _ = max(misfits, key=lambda found: found[2])  # of the reading that got farthest
        form = f"a time like the rest. {_FIX}"
        if time_format:
            form = f"a time of the form {time_format}. `time_format` is read by {_DIALECT}. `sql` can convert any time."
        raise BadInput(f"The column {column!r} has {odd!r} in session {session!r}, which is not {form}")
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
        raise BadInput(
            f"time_format {time_format!r} is not one of strptime's. It is read by {_DIALECT}: {str(error).splitlines()[0]}",
            option="time_format",
        ) from None
    return reading


def _quickest(database: duckdb.DuckDBPyConnection, time: str, first: str, shape: str, formats: list[str]) -> str:
    """strptime tries its formats in turn, so those that fit the first time go first."""
    tries = ", ".join(f"try_strptime($1, {_literal(form)}) IS NULL" for form in formats)
    fails = database.execute(f"SELECT {tries}", [first]).fetchall()[0]
    ordered = ", ".join(_literal(form) for _, form in sorted(zip(fails, formats, strict=True)))
    return f"CASE WHEN regexp_matches(time, '{shape}') THEN try_strptime({time}, [{ordered}]) END"


def _misfit(database: duckdb.DuckDBPyConnection, reading: str, table: str, place: str) -> tuple[str, str, int] | None:
    rows = database.execute(f"SELECT session, time, {place} FROM {table} WHERE ({reading}) IS NULL LIMIT 1").fetchall()
    return rows[0] if rows else None


def _disagreement(database: duckdb.DuckDBPyConnection, one: str, other: str) -> str | None:
    """A time that the two readings put in different places. If there is none, it doesn't matter which is right."""
    ranks = f"rank() OVER (ORDER BY {one}) != rank() OVER (ORDER BY {other})"
    rows = database.execute(f"SELECT time FROM (SELECT DISTINCT time FROM events) QUALIFY {ranks} LIMIT 1").fetchall()
    return rows[0][0] if rows else None
