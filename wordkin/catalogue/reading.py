"""A sheet as a catalogue. What the user says overrules what the catalogue remembers, and that overrules any guess."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import pyarrow as pa

from wordkin.catalogue import SchemaOptions
from wordkin.catalogue.cells import Cells, Misfit, typed_as
from wordkin.catalogue.kinds import ELEMENTS, MAX_FIELDS, TEXT, Kind, Kinds
from wordkin.catalogue.numbers import decimal_of
from wordkin.catalogue.rows import fill_variants, keys_of, merge_rows, usual_key
from wordkin.catalogue.schema import Schema
from wordkin.catalogue.sheet import JSON, TOO_MANY, TYPED, WORKBOOK, Sheet
from wordkin.catalogue.snapshot import as_table
from wordkin.errors import BadInput, UnknownColumns
from wordkin.manifest import Note
from wordkin.system.cores import in_parallel
from wordkin.tables.table import find_columns, fold

_TITLES = (r"title|name", r"(product|prod|item|article|book|movie|display)[ -]?(title|name)", "description")
_POINT_DIALECTS = (",", JSON, TYPED)  # in which 1.200 is taken to have decimals, unless the file shows otherwise
_LISTED = 20  # columns that a note names


class Items(NamedTuple):
    table: pa.RecordBatch  # with its schema
    left_out: Counter[str]  # rows, by reason
    notes: list[Note]


class _Field(NamedTuple):
    column: pa.Array
    separator: str | None = None
    why_not_numbers: str | None = None


def read_items(sheet: Sheet, options: SchemaOptions, before: Schema, had: Kinds, *, needs_key: bool = True) -> Items:
    """`before` and `had` are of the catalogue that it replaces. With no key, rows are items, as in a preview."""
    _keep_spellings(sheet, [*had, *before.asked, before.key_column or ""])
    asked = {**before.asked, **{_column(sheet, name): kind for name, kind in options.kinds.items()}}
    skipped = [name for name, kind in asked.items() if kind == "skip"]
    try:
        key = _key(sheet, options, before)
    except UnknownColumns:
        if needs_key or options.key_column:
            raise
        key = None
    names = [name for name in sheet.columns if name != key and name not in skipped]
    for name in sorted(names, key=lambda name: sheet.columns[name].null_count)[MAX_FIELDS:]:
        sheet.unusable[name] = TOO_MANY
        names.remove(name)
    title = _title(sheet, names, options, before)
    filled = fill_variants(sheet, key, title) if key and title else []
    size = len(next(iter(sheet.columns.values())))
    keys = merge_rows(sheet, keys_of(sheet, key)) if key else pa.array(map(str, range(size)), TEXT)

    kinds = {name: _kind(asked.get(name), had.get(name)) for name in names}
    if title and not kinds[title] and sheet.columns[title].type == TEXT:
        kinds[title] = "text"
    cells = {name: Cells(sheet.columns[name]) for name in names if _is_untyped(sheet, name)}
    decimal = _decimal(
        sheet, {name: one for name, one in cells.items() if kinds[name] in (None, "number")}, options, before
    )

    def read(name: str) -> _Field:
        try:
            return _read_field(sheet, name, cells.get(name), kinds[name], decimal or ".", before.separators.get(name))
        except Misfit as misfit:
            raise _refusal(sheet, name, misfit.row, keys, kinds[name], decimal) from None

    fields = dict(zip(names, in_parallel(read, names), strict=True))
    schema = Schema(
        key_column=key,
        title_column=title,
        decimal=decimal or before.decimal,
        dialect=sheet.dialect if decimal else before.dialect,
        asked=asked,
        separators={name: field.separator for name, field in fields.items() if field.separator},
    )
    table = schema.stored_in(as_table(keys, {name: field.column for name, field in fields.items()}))
    gone = [name for name in had if name not in fields and name not in skipped]
    notes = list(_notes(sheet, fields, skipped=skipped, filled=filled, gone=gone))
    for name in (name for name in cells if had.get(name) == "text" and name != title and name not in asked):
        if (shown := cells[name].kind(decimal or ".")) not in ("text", None):
            message = (
                f"{name} stays text, as it was, although its cells now look like a {shown}. `kinds` can change that."
            )
            notes.append(Note(code="stays_text", message=message))
    return Items(table, +sheet.left_out, notes)


def _keep_spellings(sheet: Sheet, known: list[str]) -> None:
    """A heading that changes its case or its spacing still fills the field that the shop's filters name."""
    missing = {fold(name): name for name in known if name and name not in sheet.columns}
    spelled = {name: name if name in known else missing.pop(fold(name), name) for name in sheet.columns}
    sheet.columns = {spelled[name]: column for name, column in sheet.columns.items()}
    sheet.json_numbers = {spelled[name] for name in sheet.json_numbers if name in spelled}


def _column(sheet: Sheet, name: str) -> str:
    names = [*sheet.columns, *sheet.unusable]
    return names[find_columns(sheet.name, names, [name], sheet.hint)[0]]


def _key(sheet: Sheet, options: SchemaOptions, before: Schema) -> str:
    if not options.key_column:
        return before.key_column if before.key_column and before.key_column in sheet.columns else usual_key(sheet)
    if (key := _column(sheet, options.key_column)) in sheet.unusable:
        raise BadInput(f"{key!r} can't be the key_column, as such columns {sheet.unusable[key]}.", option="key_column")
    return key


def _title(sheet: Sheet, names: list[str], options: SchemaOptions, before: Schema) -> str | None:
    if options.title_column:
        if (title := _column(sheet, options.title_column)) not in names:
            raise BadInput(f"The title_column is one of the fields, and {title!r} is not.", option="title_column")
        return title
    usual = (name for pattern in _TITLES for name in names if re.fullmatch(pattern, fold(name)))
    return before.title_column if before.title_column in names else next(usual, None)


def _kind(asked: str | None, had: Kind | None) -> Kind | None:
    """A field of lists that is said to be one keeps the kind of its elements."""
    return had if asked is None or (asked == "list" and had in ELEMENTS) else asked  # type: ignore[return-value]


def _is_untyped(sheet: Sheet, name: str) -> bool:
    return sheet.dialect != TYPED and sheet.columns[name].type == TEXT and name not in sheet.json_numbers


def _decimal(sheet: Sheet, cells: Mapping[str, Cells], options: SchemaOptions, before: Schema) -> str | None:
    """A file with another delimiter was saved by another program, so what is remembered doesn't hold for it."""
    if known := options.decimal or (before.decimal if before.dialect == sheet.dialect else None):
        return known
    if sheet.dialect == WORKBOOK:
        return None
    marks = dict(zip(cells, in_parallel(lambda one: one.marks, cells.values()), strict=True))
    columns = {name: (cells[name].present, marks[name]) for name in cells if marks[name]}
    return decimal_of(sheet.name, columns, usual="." if sheet.dialect in _POINT_DIALECTS else None)


def _read_field(
    sheet: Sheet, name: str, cells: Cells | None, kind: Kind | None, decimal: str, separator: str | None
) -> _Field:
    column = sheet.columns[name]
    if cells is None:
        if name in sheet.json_numbers and kind not in ("text", "list of text"):
            column = column.cast(pa.float64() if column.type == TEXT else pa.list_(pa.float64()))
        elif sheet.dialect == TYPED and kind == "number" and column.type == TEXT:
            return _Field(Cells(column).read(kind, decimal))
        return _Field(typed_as(column, kind, separator), separator)
    why_not_numbers = None
    if kind is None:
        kind = cells.kind(decimal)
        if kind == "number" and sheet.dialect == JSON and cells.are_digits:  # whoever quoted those meant codes
            kind = "text"
        why_not_numbers = cells.why_not_numbers(decimal) if kind == "text" else None
    separator = cells.separator_of_lists(separator) if kind in ELEMENTS else None
    return _Field(cells.read(kind, decimal, separator), separator, why_not_numbers)


def _refusal(sheet: Sheet, name: str, row: int, keys: pa.Array, kind: Kind | None, decimal: str | None) -> BadInput:
    style = f", in one currency and with the `decimal` {decimal or '.'!r}" if kind == "number" else ""
    return BadInput(
        f"{sheet.name} has {sheet.columns[name][row].as_py()!r:.60} in {name!r}, for the item {keys[row].as_py()!r:.60}. "
        f"That is a field of {kind}{style}. Correct the cell, or give the field another kind in `kinds`.",
        option="kinds",
    )


def _notes(
    sheet: Sheet, fields: Mapping[str, _Field], *, skipped: list[str], filled: list[str], gone: list[str]
) -> Iterator[Note]:
    for name, field in fields.items():
        if field.why_not_numbers:
            yield Note(code="not_numbers", message=f"{name} is text, and not numbers, because {field.why_not_numbers}.")
    if filled:
        yield Note(code="variants", message=f"Variants took these from their product's first row: {_some(filled)}.")
    by_reason: dict[str, list[str]] = defaultdict(list)
    for name, reason in sheet.unusable.items():
        by_reason[reason] += [] if name in skipped else [name]
    by_reason["`kinds` says to skip"] = [name for name in skipped if name in sheet.columns]
    for reason, names in by_reason.items():
        if names:
            yield Note(code="columns_left_out", message=f"Left out the columns that {reason}: {_some(names)}.")
    if gone:
        yield Note(code="fields_gone", message=f"It no longer has these, so filters on them will fail: {_some(gone)}.")
    for reason, count in (+sheet.left_out).items():
        yield Note(code="left_out", message=f"Left out the rows that {reason} ({count:,}).")


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return ", ".join(f"{name!r:.60}" for name in names[:_LISTED]) + more
