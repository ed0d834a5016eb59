"""The data frames of pandas, Polars and Arrow."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

from wordkin.errors import BadInput
from wordkin.tables.table import find_columns

# ruff: noqa: PLC0415 (Arrow, 37 ms, which a corpus of files doesn't need here)

FRAME = "The data frame"


def is_frame(given: object) -> bool:
    """Whether it is a table, and not a single column."""
    return hasattr(given, "__arrow_c_stream__") and (hasattr(given, "columns") or hasattr(given, "schema"))


def as_arrow(frame: Any, wanted: Sequence[str] | None = None) -> Any:
    """An Arrow table of every column, or of those that `find_columns` finds for `wanted`."""
    import pyarrow as pa

    def places(names: list[str]) -> list[int]:
        return list(range(len(names)) if wanted is None else dict.fromkeys(find_columns(FRAME, names, wanted)))

    try:
        if not hasattr(frame, "iloc"):
            table = pa.table(frame)
            return table.select(places(table.column_names))
        if any(name is not None and name not in frame.columns for name in frame.index.names):
            frame = frame.reset_index()  # as after `groupby`
        chosen = places(names := list(map(str, frame.columns)))
        return pa.table([_from_pandas(frame.iloc[:, place]) for place in chosen], [names[place] for place in chosen])
    except (pa.ArrowException, TypeError) as error:
        raise BadInput(f"{FRAME} has a column that holds neither text nor ids: {error}.") from None


def _from_pandas(series: Any) -> Any:
    import pyarrow as pa

    try:
        return pa.array(series)
    except (pa.ArrowException, OverflowError):  # a column of objects may mix numbers with strings, as Excel's do

        def as_cell(value: object) -> object:
            return list(map(as_token, value)) if isinstance(value, list | tuple) else as_token(value)

        return pa.array(series.map(as_cell, na_action="ignore"))


def as_token(value: object) -> str | None:
    """A whole number is its decimal string, even as a float: pandas makes floats of ids once one is missing."""
    if value is None or isinstance(value, str):
        return value
    if not isinstance(value, bool) and (isinstance(value, Integral) or (isinstance(value, Real) and value % 1 == 0)):
        return str(int(value))  # type: ignore[call-overload]
    raise TypeError(f"{value!r:.40} is neither")
