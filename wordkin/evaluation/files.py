"""Reads files of analogies and of rated pairs. The content tells which a file is."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

from wordkin.errors import BadInput
from wordkin.text.files import read_text

Analogy = tuple[str, str, str, str]
RatedPair = tuple[str, str, float]
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?")
_HEAD = 10  # lines of titles and headings that may lie above the first pair


class Questions(NamedTuple):
    """One of the two is empty."""

    sections: dict[str, list[Analogy]]
    pairs: list[RatedPair]


def read_questions(path: Path) -> Questions:
    return parse_questions(str(path), read_text(path))


def parse_questions(name: str, text: str) -> Questions:
    numbered = enumerate(text.removeprefix("\ufeff").splitlines(), 1)
    lines = [
        (number, line.strip()) for number, line in numbered if line.strip(" \t,;") and line.lstrip('" ')[:1] != "#"
    ]
    if not lines:
        raise BadInput(f"{name} has no analogies and no rated pairs.")
    sample = [line for _, line in lines[-50:]]
    # The separator is the one under which most lines look right.
    fits = {
        (separator, read): sum(read(_cells(line, separator)) is not None for line in sample)
        for read in (_pair, _analogy)
        for separator in "\t;|, "
    }
    separator, read = max(fits, key=fits.__getitem__)
    if fits[separator, _pair] > fits[separator, _analogy] / 2:  # pairs with a fourth column
        read = _pair
    if not fits[separator, read]:
        raise BadInput(f"{name} holds neither analogies (four words a line) nor rated pairs (two words and a number).")
    questions, section, has_header = Questions({}, []), "", False
    for place, (number, line) in enumerate(lines):
        cells = _cells(line, separator)
        if read is _analogy and line.startswith(":"):
            section = line[1:].strip(" \t,;")
            if place <= _HEAD and "" in questions.sections and len(questions.sections[""]) < 2:
                del questions.sections[""]  # that was a title of four words
        elif read is _analogy and (analogy := _analogy(cells)):
            questions.sections.setdefault(section, []).append(analogy)
        elif read is _pair and (pair := _pair(cells)):
            questions.pairs.append(pair)
        elif not (
            questions.pairs or section or questions.sections or place >= _HEAD or (has_header and len(cells) > 1)
        ):
            has_header |= len(cells) == len(_cells(sample[-1], separator))  # what follows a header is a row
        else:
            shape = "four words" if read is _analogy else "two words and a number"
            raise BadInput(f"{name}, line {number}: {line[:60]!r} is not {shape}, as the other lines are.")
    return questions


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    cells = next(csv.reader([line[:10_000].replace("\0", "")], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells if cell.strip()]


def _analogy(cells: list[str]) -> Analogy | None:
    return (cells[0], cells[1], cells[2], cells[3]) if len(cells) == 4 else None


def _pair(cells: list[str]) -> RatedPair | None:
    """Two words and the first number after them. A row number may come first, and of three cells the number may be any."""
    if len(cells) > 3 and cells[0].isdigit() and not _NUMBER.fullmatch(cells[2]):
        cells = cells[1:]
    elif len(cells) == 3 and not _NUMBER.fullmatch(cells[2]):
        cells = sorted(cells, key=lambda cell: bool(_NUMBER.fullmatch(cell)))
    rating = next((cell for cell in cells[2:] if _NUMBER.fullmatch(cell)), None)
    if rating is None or (len(cells) == 4 and all(cell.isdigit() for cell in cells)):  # four ids are an analogy
        return None
    return cells[0], cells[1], float(rating.replace(",", "."))
