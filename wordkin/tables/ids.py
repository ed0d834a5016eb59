"""A column of ids, on which a program that took them for numbers may have left its marks."""

from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from wordkin.errors import BadInput
from wordkin.tables.table import Column

_WHOLE = r"^-?\d+(\.0+)?$|^\d(\.\d+)?[eE]\+\d{2,3}$|^\D*$"  # or a word for a missing one
_SCIENTIFIC = r"^\d([.,]\d+)?[eE]\+\d{2,3}$"
_FLOAT_DIGITS = 16


class Ids:
    """Ids stay as typed, unless they are all whole numbers: `101.0` and `1.01e+02` are then `101`.

    A file's first batch decides which, so that an id is read alike throughout.
    """

    def __init__(self, table: str, column: str) -> None:
        self._table, self._column = table, column
        self._are_numbers: bool | None = None

    def read(self, ids: Column) -> Column:
        if pa.types.is_list(ids.type):
            return pa.ListArray.from_arrays(ids.offsets, self.read(ids.values))
        if self._are_numbers is None and ids.null_count < len(ids):
            self._are_numbers = not pc.match_substring_regex(ids, _WHOLE).false_count
        characters = ids.buffers()[2].to_pybytes()  # searched whole, since most batches have neither mark
        if b"+" in characters:
            is_scientific = pc.match_substring_regex(ids, _SCIENTIFIC).fill_null(False)
            written_out = [self._written_out(id) for id in ids.filter(is_scientific).to_pylist()]
            ids = pc.replace_with_mask(ids, is_scientific, pa.array(written_out, ids.type))
        if self._are_numbers and b"." in characters:
            return pc.replace_substring_regex(ids, r"^(-?\d+)\.0+$", r"\1")
        return ids

    def _written_out(self, id: str) -> str:
        """A spreadsheet writes a capital E and drops digits. NumPy and R write a small one, and keep a float's digits."""
        number = Decimal(id.replace(",", "."))
        if number.adjusted() >= (len(number.as_tuple().digits) if "E" in id else _FLOAT_DIGITS):
            raise BadInput(
                f"{self._table} has the id {id!r} in its column {self._column!r}. A spreadsheet, or another program, "
                "took the ids for numbers and dropped digits, so different ids now look alike. "
                "Export the file again, and don't save it from a spreadsheet unless that column is text there."
            )
        return str(int(number)) if self._are_numbers and number == int(number) else id
