"""Numbers as a shop writes them: with a currency, with marks between thousands, and with a point or a comma."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from wordkin.errors import BadInput

_SAMPLE = 2000  # cells that are tried first, since most columns fail at once
_CODES = "USD|EUR|GBP|JPY|CNY|KRW|INR|CAD|AUD|NZD|CHF|SEK|NOK|DKK|PLN|CZK|HUF|RON|TRY|RUB|UAH|BRL|MXN|ZAR|SGD|HKD|AED"
_CURRENCY = rf"(?:[A-Z]{{0,2}}\p{{Sc}}|{_CODES}|kr\.?|zł|Kč|원|円)"
_SPACE = r" \x{a0}\x{202f}"


def _pattern(thousands: str, decimal: str) -> str:
    """No leading zero and at most 15 digits, so that a postcode or a long id stays as it was typed.

    An export puts an apostrophe before a minus, so that no spreadsheet takes it for a formula.
    """
    whole = rf"(0|[1-9]\d{{0,14}}|[1-9]\d{{0,2}}([{thousands}{_SPACE}'’]\d{{3}}){{1,4}})"
    scientific = rf"\d([{decimal}]\d+[eE]\+?|([{decimal}]\d+)?[eE]-|[eE]\+)(0?\d|1[0-4])"
    number = rf"({whole}([{decimal}]\d+)?|[{decimal}]\d+|{scientific})"
    return rf"^('?-)?({_CURRENCY}[{_SPACE}]?-?{number}|{number}([{_SPACE}]?{_CURRENCY})?)$"


_PATTERNS = {".": _pattern(",", "."), ",": _pattern(".", ",")}


def sample_of(column: pa.Array) -> pa.Array:
    return column[:: max(1, len(column) // _SAMPLE)].drop_null()


def is_number(cells: pa.Array, decimal: str) -> pa.Array:
    return pc.match_substring_regex(cells, _PATTERNS[decimal])


def marks_that_fit(cells: pa.Array) -> list[str]:
    """The decimal marks under which every cell is a number."""
    parts = (sample_of(cells), cells)
    return [mark for mark in _PATTERNS if not any(is_number(part, mark).false_count for part in parts)]


def other_currency(numbers: pa.Array) -> tuple[int, int] | None:
    """The places of an amount in the commonest currency and of one in another. A bare number is in none, but for 0."""
    if not numbers.buffers()[2].to_pybytes().strip(b"-0123456789.,"):  # which is far quicker than a pattern
        return None
    signs = pc.struct_field(pc.extract_regex(numbers, f"(?P<sign>{_CURRENCY})"), 0).fill_null("")
    signs = pc.if_else(pc.equal(numbers, "0"), None, signs).dictionary_encode().indices
    if signs.null_count == len(signs):
        return None
    is_usual = pc.equal(signs, pc.mode(signs)[0]["mode"])
    return (is_usual.index(True).as_py(), is_usual.index(False).as_py()) if is_usual.false_count else None


def as_numbers(cells: pa.Array, decimal: str) -> pa.Array:
    if decimal == ".":
        with suppress(pa.ArrowInvalid):  # most columns have nothing to take out
            return cells.cast(pa.float64())
    digits = pc.replace_substring_regex(cells, rf"{_CURRENCY}|[^-+\deE{decimal}]", "")
    return pc.replace_substring(digits, ",", ".").cast(pa.float64())


def decimal_of(table: str, columns: Mapping[str, tuple[pa.Array, list[str]]], usual: str | None) -> str | None:
    """A file has one mark, which any column may show. None where it doesn't matter.

    `columns` has each one's cells and the marks that fit them. `usual` is the mark that the file's format suggests.
    """
    shown = Counter(marks[0] for _, marks in columns.values() if len(marks) == 1)
    if len(shown) == 1:
        return next(iter(shown))
    for name, (cells, marks) in columns.items():
        unclear = cells.filter(pc.match_substring_regex(cells, r"\d[,]\d" if usual and not shown else r"\d[.,]\d"))
        if len(marks) == 2 and len(unclear):
            raise BadInput(
                f"{table} has numbers such as {unclear[0].as_py()} in {name!r}, whose mark may be for thousands or "
                "decimals. Set `decimal` to the mark that comes before decimals.",
                option="decimal",
            )
    return max(shown, key=lambda mark: (shown[mark], mark == (usual or ",")), default=None)
