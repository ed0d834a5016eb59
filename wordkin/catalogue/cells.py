"""Tells the kind that a column's cells show, and reads them as the kind that their field has."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordkin.catalogue.kinds import ELEMENTS, LARGEST_NUMBER, TEXT, TYPES, Kind, kind_of_type
from wordkin.catalogue.numbers import as_numbers, is_number, marks_that_fit, other_currency, sample_of
from wordkin.tables.lists import are_lists, as_lists
from wordkin.tables.parquet import as_strings, is_list

_MISSING = pa.array(["na", "n/a", "#n/a", "nan", "null", "none", "-"], TEXT)  # among numbers or booleans
_TRUE, _FALSE = ["true", "yes", "t", "y", "1"], ["false", "no", "f", "n", "0"]
_PLAIN_BOOLEAN = "^((?i:true|false|yes|no)|t|f)$"  # the rest only where the field is known to be boolean
_SEPARATORS = "|;,\n"
_SENTENCE_END = r"\pL[.!?](\s|<|$)"
_MOST_JUDGED = 50_000  # distinct cells, to tell a list
_MOSTLY, _NEARLY_ALL = 0.75, 0.9


class Misfit(Exception):
    """The first cell that isn't of its field's kind."""

    def __init__(self, row: int) -> None:
        self.row = row


class Cells:
    """A column of text. Where its values repeat, each is looked at once."""

    def __init__(self, text: pa.Array) -> None:
        self._column = _compact(text.cast(TEXT))
        self._is_encoded = pa.types.is_dictionary(self._column.type)
        self._values = self._column.dictionary if self._is_encoded else self._column

    @cached_property
    def present(self) -> pa.Array:
        """Its values, without the words for a missing number."""
        return pc.if_else(pc.is_in(pc.ascii_lower(self._values), _MISSING), None, self._values)

    @cached_property
    def marks(self) -> list[str]:
        """The decimal marks under which it is all numbers."""
        return marks_that_fit(self.present) if self.present.null_count < len(self.present) else []

    @property
    def are_digits(self) -> bool:
        return not pc.ascii_is_decimal(self._values).false_count

    def kind(self, decimal: str) -> Kind | None:
        if self._values.null_count == len(self._values):
            return None
        if decimal in self.marks:
            return "text" if other_currency(self.present) else "number"
        if all(
            pc.all(pc.match_substring_regex(part, _PLAIN_BOOLEAN)).as_py()
            for part in (sample_of(self.present), self.present)
        ):
            return "boolean"
        return "list" if self._are_written_lists or self.separator else "text"

    def why_not_numbers(self, decimal: str) -> str | None:
        """Of a column of text that is mostly numbers."""
        if decimal in self.marks:
            amounts = [repr(self.present[place].as_py()) for place in other_currency(self.present) or ()]
            return f"{' and '.join(amounts)} are not in one currency" if amounts else None
        sample = sample_of(self.present)
        if not self.marks and is_number(sample, decimal).true_count <= _MOSTLY * len(sample):
            return None
        stray = self.present.filter(pc.invert(is_number(self.present, decimal)))[0].as_py()
        return f"it has {stray!r:.40}" + (f", and the file's `decimal` is {decimal!r}" if self.marks else "")

    @cached_property
    def _are_written_lists(self) -> bool:
        return are_lists(self._values)

    @cached_property
    def separator(self) -> str | None:
        """That which the column shows to part lists."""
        if not (held := self._separators_held()):
            return None
        cells = self._values.drop_null()[:_MOST_JUDGED].unique()
        if 2 * pc.match_substring_regex(cells, _SENTENCE_END).true_count > len(cells):
            return None
        shares = {separator: _recurring_share(cells, separator) for separator in held}
        if any(shares.values()):
            return max(shares, key=shares.__getitem__)
        # Where too few cells show any recurrence, single words between bars are still nothing else.
        barred = cells.filter(pc.match_substring(cells, "|"))
        return "|" if pc.all(pc.match_substring_regex(barred, r"^[\pL\d_-]+(\|[\pL\d_-]+)+$")).as_py() else None

    def _separators_held(self) -> list[str]:
        return [mark for mark in _SEPARATORS if pc.match_substring(self._values, mark).true_count]

    def separator_of_lists(self, remembered: str | None) -> str | None:
        """For a field that is known to hold lists."""
        held = [] if self._are_written_lists else self._separators_held()
        if not held or remembered in held:
            return remembered
        return (
            self.separator
            or remembered
            or max(held, key=lambda mark: pc.match_substring(self._values, mark).true_count)
        )

    def read(self, kind: Kind | None, decimal: str, separator: str | None = None) -> pa.Array:
        if kind is None:
            return pa.nulls(len(self._column))
        if kind == "text":
            return self._column
        if kind == "number":
            if decimal not in self.marks:
                self._require(is_number(self.present, decimal))
            if places := other_currency(self.present):
                raise self._misfit(places[1])
            values = as_numbers(self.present, decimal)
        elif kind == "boolean":
            words = pc.index_in(pc.ascii_lower(self.present), pa.array(_TRUE + _FALSE, TEXT))
            self._require(pc.equal(words.is_valid(), self.present.is_valid()))
            values = pc.less(words, len(_TRUE))
        else:
            values = self._lists(kind, separator)
        return values.take(self._column.indices) if self._is_encoded else values

    def _lists(self, kind: Kind, separator: str | None) -> pa.Array:
        if self._are_written_lists:
            lists = as_lists(self._values)
            is_quoted = pc.match_substring_regex(self._values, "[\"']").true_count
            are_numbers = kind == "list" and not is_quoted and Cells(lists.values).kind(".") == "number"
            kind = "list of numbers" if are_numbers else kind
        else:
            lists = _split(self._values, separator or "\0")
        try:
            return lists_of(lists, kind)
        except Misfit as misfit:
            raise self._misfit(misfit.row) from None

    def _require(self, fits: pa.Array) -> None:
        if fits.false_count:
            raise self._misfit(fits.index(False).as_py())

    def _misfit(self, place: int) -> Misfit:
        return Misfit(self._column.indices.index(place).as_py() if self._is_encoded else place)


def _split(cells: pa.Array, separator: str) -> pa.Array:
    """Each part is trimmed, and empty ones go."""
    lists = pc.split_pattern(cells, separator)
    parts = pc.utf8_trim_whitespace(lists.values)
    is_part = pc.not_equal(parts, "").to_numpy(zero_copy_only=False)
    offsets = np.append(0, np.cumsum(is_part))[lists.offsets.to_numpy()].astype(np.int32)
    return pa.ListArray.from_arrays(offsets, parts.filter(is_part), mask=lists.is_null())


def _recurring_share(cells: pa.Array, separator: str) -> float:
    """Of the parts of those distinct `cells` that hold the separator, the share that another cell has too.

    It is 0 where that is too little for a list. A state also recurs after a town's comma, but always in the same place.
    """
    lists = _split(cells, separator)
    owners, parts = pc.list_parent_indices(lists).to_numpy(), lists.values.dictionary_encode().indices.to_numpy()
    lengths = np.bincount(owners)[owners]
    if not (recurs := (lengths > 1) & (np.bincount(parts)[parts] > 1)).any():
        return 0
    places = np.where(lengths > 1, np.arange(len(parts)) - lists.offsets.to_numpy()[owners], -1)
    some_place = np.zeros(parts.max() + 1, int)
    some_place[parts] = places
    share, moves = recurs.sum() / (lengths > 1).sum(), np.isin(parts[recurs], parts[some_place[parts] != places])
    return share if share >= _NEARLY_ALL or (share >= 1 / 3 and moves.mean() >= 1 / 3) else 0


def lists_of(lists: pa.Array, kind: Kind) -> pa.Array:
    """From lists of strings."""
    lists = pa.concat_arrays([lists])  # whose offsets start at 0
    try:
        values = Cells(lists.values).read(ELEMENTS[kind] or "text", ".")
    except Misfit as misfit:
        raise Misfit(pc.list_parent_indices(lists)[misfit.row].as_py()) from None
    return pa.ListArray.from_arrays(lists.offsets, values, mask=lists.is_null())


def typed_as(column: pa.Array, kind: Kind | None, separator: str | None) -> pa.Array:
    """A column that has a type of its own. Where that isn't its field's kind, it is read as its text would be."""
    own = from_typed(column)
    if kind in (None, own_kind := kind_of_type(own.type)) or (kind == "list" and own_kind in ELEMENTS):
        return own
    if own_kind is None:
        return pa.nulls(len(own), TYPES[kind])
    if own_kind not in ELEMENTS:
        cells = Cells(as_strings(column))
        return cells.read(kind, ".", cells.separator_of_lists(separator))
    if kind not in ELEMENTS:
        raise Misfit(own.is_valid().index(True).as_py())
    assert kind
    return lists_of(as_strings(column), kind)


def from_typed(column: pa.Array) -> pa.Array:
    """A column of Parquet or of a data frame. What is neither a number nor a boolean, such as a date, becomes text."""
    kind = column.type
    if column.null_count == len(column):
        return pa.nulls(len(column))
    if pa.types.is_dictionary(kind):
        return from_typed(column.dictionary_decode())
    if is_list(kind):
        lists = pa.concat_arrays([column.cast(pa.list_(kind.value_type))])  # whose offsets start at 0
        values = lists.values if _holds_numbers(lists.values) else as_strings(lists.values)
        return pa.ListArray.from_arrays(lists.offsets, _as_elements(values), mask=lists.is_null())
    if pa.types.is_boolean(kind):
        return column
    if _holds_numbers(column):
        # Through text, so that the float32 0.1 stays 0.1.
        numbers = (column if kind == pa.float64() or pa.types.is_integer(kind) else as_strings(column)).cast(
            pa.float64()
        )
        return pc.if_else(pc.is_finite(numbers), numbers, None)
    return _compact(as_strings(column).cast(TEXT))


def _holds_numbers(column: pa.Array) -> bool:
    if pa.types.is_integer(column.type):
        return all(abs(end or 0) <= LARGEST_NUMBER for end in pc.min_max(column).as_py().values())
    return pa.types.is_floating(column.type) or pa.types.is_decimal(column.type)


def _as_elements(values: pa.Array) -> pa.Array:
    return from_typed(values) if values.null_count < len(values) else values.cast(TEXT)


def _compact(text: pa.Array) -> pa.Array:
    """As a dictionary where its values repeat, so that a filter tests each of them once."""
    sample = sample_of(text)
    return text.dictionary_encode() if len(sample.unique()) <= 0.95 * len(sample) else text
