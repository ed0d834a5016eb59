"""Named columns of CSV, TSV, JSON Lines and Parquet files, as strings just as they were typed."""

import csv
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from wordkin.errors import BadInput
from wordkin.text.files import Member, decode, lines

_HEAD = 50  # lines searched for the header
_ROWS = 8192  # to a batch


def read_columns(member: Member, names: Sequence[str], encoding: str) -> Iterator[pa.RecordBatch]:
    """With no `names`, the text column, if it is plain which that is."""
    if member.is_parquet:
        yield from _parquet(member, names)
        return
    text = lines(decode(member.name, member.blocks(), encoding))
    head = list(islice(text, _HEAD))
    if not (first := "".join(head).lstrip()):
        return
    is_json = first.startswith("{") or member.suffix in (".json", ".jsonl", ".ndjson")
    rows = (_json_lines if is_json else _delimited)(member.name, head, text, names)
    while batch := list(islice(rows, _ROWS)):
        try:
            columns = [pa.array(column, pa.string()) for column in zip(*batch, strict=True)]
        except UnicodeEncodeError:
            raise BadInput(f"{member.name} holds half of a surrogate pair, which is not valid text.") from None
        yield pa.record_batch(columns, [str(place) for place in range(len(columns))])


def _fold(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())


def _choose(file: str, header: Sequence[str], names: Sequence[str]) -> list[int]:
    choices = ", ".join(repr(name[:40]) for name in header[:40] if name)
    if not names and len(header) == 1:
        return [0]
    places = []
    for name in names or ["text"]:
        found = [i for i, other in enumerate(header) if other == name]
        found = found or [i for i, other in enumerate(header) if _fold(other) == _fold(name)]
        if len(found) > 1:
            raise BadInput(f"{file} has {len(found)} columns named {name!r}. Rename all but one.")
        if not found:
            ask = "Name its text_column, or for an event log its session_column and item_column"
            raise BadInput(
                f"{file} {f'has no column {name!r}' if names else f'is a table. {ask}'}. Its columns: {choices}."
            )
        places += found
    return places


def _find_header(head: Sequence[str], names: Sequence[str]) -> tuple[int, str, list[str]]:
    """Its line, its separator and its cells. Titles, notes and blank rows may lie above it."""
    wanted = set(map(_fold, names or ["text"]))
    readings = [
        (at, separator, [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))])
        for at, line in enumerate(head)
        for separator in ",\t;|"
        if line.strip(",\t;| \n")
    ] or [(0, ",", [""])]
    if named := [reading for reading in readings if wanted <= set(map(_fold, reading[2]))]:
        return max(named, key=lambda reading: sum(map(bool, reading[2])))
    # Otherwise it is the first line whose width the next one repeats.
    widths = {(at, separator): len(cells) for at, separator, cells in readings}
    regular = (r for r in readings if sum(map(bool, r[2])) > 1 and widths.get((r[0] + 1, r[1]), len(r[2])) == len(r[2]))
    return next(regular, readings[0])


def _delimited(file: str, head: list[str], rest: Iterable[str], names: Sequence[str]) -> Iterator[Sequence[str]]:
    csv.field_size_limit(sys.maxsize)
    at, separator, header = _find_header(head, names)
    places, width = _choose(file, header, names), len(header)
    if width == 1:
        separator = "\x1f"  # a comma can't be a separator here, so it is text
        if not names and len(header[0].split()) > 2:
            yield header  # that was no heading, but the first row
    # Tab-separated files often leave quotation marks bare, so there only rows lost inside one are an error.
    lenient = separator in "\t\x1f"
    reader = csv.reader(chain(head[at + 1 :], rest), delimiter=separator, skipinitialspace=True, strict=not lenient)
    pick, line = itemgetter(*places, 0), 0
    heading = pick(header)
    try:
        for row in reader:
            if len(row) != width:
                if any(cell.strip() for cell in row[width:]):
                    raise csv.Error(f"{len(row)} cells, and the header has {width}")
                row += [""] * width
            if lenient and reader.line_num > line + 1 and any(separator in cell for cell in row):
                raise csv.Error("a quotation mark that is not closed")
            line = reader.line_num
            if (cells := pick(row)) != heading or row != header:  # files that were joined repeat their header
                yield cells[:-1]
    except csv.Error as error:
        fix = "Put quotation marks around cells that hold the separator, and double those inside a cell."
        raise BadInput(f"{file}, line {at + line + 2}: {error}. {fix}") from None


def _json_lines(file: str, head: list[str], rest: Iterable[str], names: Sequence[str]) -> Iterator[Sequence[Any]]:
    parse = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).decode

    def records(text: Iterable[str]) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, line in enumerate(text, 1):
            if not line.isspace():
                try:
                    record = parse(line)
                except (ValueError, RecursionError):
                    record = None
                if not isinstance(record, dict):
                    raise BadInput(f"{file}, line {number}: not a whole JSON object. JSON Lines has one on each line.")
                yield number, record

    header = list(dict.fromkeys(key for _, record in records(head) for key in record))
    keys = [header[place] for place in _choose(file, header, names)]
    for number, record in records(chain(head, rest)):
        cells = [record.get(key) for key in keys]
        for place, cell in enumerate(cells):
            if isinstance(cell, list) and len(keys) == 1 and all(isinstance(token, str) for token in cell):
                cells[place] = " ".join(cell)
            elif not isinstance(cell, str | None):
                raise BadInput(f"{file}, line {number}: {keys[place]!r} holds neither text nor a number.")
        yield cells


def _parquet(member: Member, names: Sequence[str]) -> Iterator[pa.RecordBatch]:
    import pyarrow.parquet as pq  # noqa: PLC0415 (17 ms)

    try:
        file = pq.ParquetFile(member.stream)
        header = file.schema_arrow.names
        chosen = [header[place] for place in _choose(member.name, header, names)]
        for batch in file.iter_batches(_ROWS, columns=list(set(chosen))):
            columns = [batch[name] for name in chosen]
            if len(columns) == 1 and hasattr(columns[0], "flatten") and hasattr(columns[0], "offsets"):
                columns = [pc.binary_join(columns[0].cast(pa.list_(pa.string())), " ")]
            yield pa.record_batch([column.cast(pa.string()) for column in columns], list(map(str, range(len(chosen)))))
    except (pa.ArrowException, OSError) as error:
        raise BadInput(f"{member.name} can't be read as Parquet with text in those columns: {error}") from None
