"""Reads files of analogies and of rated pairs. The content tells which a file is."""

import re
from pathlib import Path
from typing import NamedTuple

from wordkin.errors import BadInput
from wordkin.options import Analogy, RatedPair
from wordkin.tables.layout import SPACES, Layout, best_delimiter
from wordkin.text.decoding import read_text

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?")
_LONGEST_LINE, _MOST_CELLS = 1000, 100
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
    rows = _cells(name, lines)
    fits = {read: sum(read(cells) is not None for cells in rows[-50:]) for read in (_pair, _analogy)}
    read = _pair if fits[_pair] > fits[_analogy] / 2 else _analogy  # pairs may have a fourth column
    if not fits[read]:
        raise BadInput(f"{name} holds neither analogies (four words a line) nor rated pairs (two words and a number).")
    questions, section, has_header = Questions({}, []), "", False
    for place, ((number, line), cells) in enumerate(zip(lines, rows, strict=True)):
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
            has_header |= len(cells) == len(rows[-1])  # what follows a header is a row
        else:
            shape = "four words" if read is _analogy else "two words and a number"
            raise BadInput(f"{name}, line {number}: {line[:60]!r} is not {shape}, as the other lines are.")
    return questions


def _cells(name: str, lines: list[tuple[int, str]]) -> list[list[str]]:
    """Each line's cells that aren't empty. The lines have no one width, as titles and sections lie among them."""
    texts = [line[:_LONGEST_LINE].replace("\0", "") for _, line in lines]
    delimiter = best_delimiter([f"{text}\n" for text in texts[-50:]], least_width=3)
    if delimiter == SPACES:
        return [text.split() for text in texts]
    from wordkin.tables.delimited import DelimitedTable  # noqa: PLC0415 (Arrow, 37 ms)

    places = range(min(_MOST_CELLS, 1 + max(text.count(delimiter) for text in texts)))
    layout = Layout(delimiter, list(map(str, places)), first_line=0, header=None, pads_delimiter=True)
    numbered = dict(zip((number for number, _ in lines), texts, strict=True))  # so that an error names the true line
    table = DelimitedTable(name, ["\n".join(numbered.get(n + 1, "") for n in range(lines[-1][0]))], layout, ())
    rows = [row for batch in table.read(places) for row in zip(*(column.to_pylist() for column in batch), strict=True)]
    if len(rows) != len(lines):
        raise BadInput(f"{name} has a quotation mark that is not closed on its line.")
    return [[cell.strip() for cell in row if cell and cell.strip()] for row in rows]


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
