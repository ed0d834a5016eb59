"""From a sheet's rows to items: which column is the key, and which rows are one item, or none."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordkin.arrays import Array, Ints
from wordkin.catalogue.kinds import TEXT
from wordkin.catalogue.sheet import Sheet
from wordkin.errors import BadInput, TooLarge
from wordkin.system.limits import MAX_TOKEN
from wordkin.tables.columns import with_nulls
from wordkin.tables.ids import Ids
from wordkin.tables.parquet import as_strings, is_list
from wordkin.tables.table import fold, unknown_columns

_USUAL_KEY = re.compile(r"key|id|sku|item|(item|product) ?id")
_TOTAL = re.compile(r"(grand )?totals?:?|sum|summe|gesamt")


def is_usual_key(name: str) -> bool:
    return bool(_USUAL_KEY.fullmatch(fold(name)))


def usual_key(sheet: Sheet) -> str:
    """The one column with such a name. One that only numbers the rows won't do, if another could be the key."""
    names = list(sheet.columns)
    usual = list(filter(is_usual_key, names)) or [name for name in names if fold(name) == "handle"]  # Shopify's
    numbering = [name for name in usual if _numbers_rows(sheet.columns[name])]
    if any(_are_distinct(sheet.columns[name]) for name in names if numbering and name not in numbering):
        usual = [name for name in usual if name not in numbering]
    if len(usual) != 1:
        doubt = f" {numbering[0]!r} counts the rows, so it may be no id." if numbering and not usual else ""
        fault = f"Name the key_column of {sheet.name}, which has the items' ids.{doubt}"
        raise unknown_columns(fault, names, sheet.hint, option="key_column")
    return usual[0]


def _numbers_rows(column: pa.Array) -> bool:
    """Two rows show nothing."""
    if len(column) < 3 or is_list(column.type) or (first := as_strings(column[:1])[0].as_py()) not in ("0", "1"):
        return False
    return as_strings(column).cast(TEXT).equals(pa.array(np.arange(len(column)) + int(first)).cast(TEXT))


def _are_distinct(column: pa.Array) -> bool:
    return not (column.null_count or is_list(column.type)) and len(column.unique()) == len(column)


def keys_of(sheet: Sheet, name: str) -> pa.Array:
    """Shopify puts an apostrophe before an id of digits, to keep it from a spreadsheet."""
    if is_list((column := sheet.columns[name]).type):
        raise BadInput(f"The key_column {name!r} of {sheet.name} holds lists.", option="key_column")
    keys = Ids(sheet.name, name).read(with_nulls(as_strings(column).cast(TEXT), ()))
    if (longest := pc.max(pc.utf8_length(keys)).as_py()) is None:
        raise BadInput(f"{sheet.name} has no row with a key.")
    if longest > MAX_TOKEN:
        raise TooLarge(f"{sheet.name} has a key of {longest:,} characters, and the limit is {MAX_TOKEN:,}.")
    return pc.replace_substring_regex(keys, r"^'(\d+)$", r"\1") if pc.starts_with(keys, "'").true_count else keys


def fill_variants(sheet: Sheet, key: str, title: str) -> list[str]:
    """Where a product's first row alone describes it, as Shopify writes them, gives its variants those fields.

    That is plain where just the rows that repeat the first column have no title. Returns the columns that were filled:
    those that no such row has a value in, and that aren't named as the key is, like `Variant Barcode`.
    """
    product = next(iter(sheet.columns))
    products, is_later = sheet.columns[product], ~_has_value(sheet.columns[title])
    if product in (key, title) or not is_later.any() or is_later[0] or products.null_count or is_list(products.type):
        return []
    if not np.array_equal(pc.equal(products[1:], products[:-1]).to_numpy(zero_copy_only=False), is_later[1:]):
        return []
    if not _are_distinct(products.filter(~is_later)):
        return []
    first_rows, filled = np.flatnonzero(~is_later)[np.cumsum(~is_later) - 1], []
    for name, column in sheet.columns.items():
        has_value = _has_value(column)
        if has_value.any() and not has_value[is_later].any() and fold(name).split()[:1] != fold(key).split()[:1]:
            sheet.columns[name] = column.take(first_rows)
            filled.append(name)
    return filled


def merge_rows(sheet: Sheet, keys: pa.Array) -> pa.Array:
    """Leaves `sheet` with one row for each key, and returns those keys. Later rows fill only a key's empty fields."""
    has_key = _has_value(keys)
    left_out = {"have no key": int((~has_key).sum())}
    last = np.flatnonzero(has_key)[-1]
    if has_key.sum() > 1 and _TOTAL.fullmatch(keys[last].as_py().casefold()):
        has_key[last], left_out["are a total"] = False, 1
    rows = np.flatnonzero(has_key)
    encoded = keys.take(rows).dictionary_encode()
    items, count = encoded.indices.to_numpy(), len(encoded.dictionary)
    left_out["repeat a key, and only fill its empty fields"] = len(rows) - count
    if count < len(keys):
        sheet.columns = {name: _first_values(column, rows, items, count) for name, column in sheet.columns.items()}
    sheet.left_out.update(left_out)
    return encoded.dictionary


def _first_values(column: pa.Array, rows: Ints, items: Ints, count: int) -> pa.Array:
    """`items` has the item of each of `rows`."""
    has_value, first = _has_value(column)[rows], np.full(count, len(column))
    np.minimum.at(first, items[has_value], rows[has_value])
    return column.take(pa.array(first, mask=first == len(column)))


def _has_value(column: pa.Array) -> Array:
    return ~column.is_null(nan_is_null=True).to_numpy(zero_copy_only=False)
