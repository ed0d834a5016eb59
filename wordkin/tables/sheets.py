"""A workbook's first sheet, as the CSV that a spreadsheet would save if it kept every digit."""

import csv
import io
import warnings
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time
from itertools import islice

from openpyxl import load_workbook

from wordkin.text.packing import Member, unpacking

_BATCH = 1000  # rows


def sheet_as_csv(member: Member) -> Iterator[str]:
    """A formula gives the value that was last calculated for it."""
    with unpacking(member.name):
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions, which aren't needed
            workbook = load_workbook(member.stream, read_only=True, data_only=True, keep_links=False)
        with closing(workbook):
            sheet = next(sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible")
            sheet.reset_dimensions()  # some programs record a wrong size, which would cut rows off
            rows, width = sheet.iter_rows(values_only=True), 0
            while batch := list(islice(rows, _BATCH)):
                width = width or max(map(len, batch))
                padded = ([*map(_as_text, row), *[""] * (width - len(row))] for row in batch)
                csv.writer(text := io.StringIO(), lineterminator="\n").writerows(padded)
                yield text.getvalue()


def _as_text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # the digits that a spreadsheet shows
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return "" if value is None else str(value).replace("\r\n", "\n").replace("\r", "\n")
