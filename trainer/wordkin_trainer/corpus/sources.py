"""A request's files as a stream of blocks: text, or tokens that are to be taken as they are."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from wordkin.config import TrainConfig
from wordkin.errors import BadInput, TooLarge
from wordkin.store.run_request import SENTENCES, Source
from wordkin.system.limits import MAX_UNBROKEN
from wordkin.tables.reader import open_table
from wordkin.tables.table import Column, Table, Tally
from wordkin.text.packing import members
from wordkin.text.tokenizer import Tokenizer, pattern
from wordkin_trainer.ranks import ProcessGroup

if TYPE_CHECKING:
    from wordkin.tables.events import EventLog

# ruff: noqa: PLC0415 (plain text never pays for Arrow, 37 ms, or for DuckDB, 85 ms)

# Text, or an Arrow array of tokens with a null at each line end.
Block: TypeAlias = str | Any
_LONG_LINE = 100_000  # characters


class Blocks(NamedTuple):
    stream: Iterator[Block]
    are_tokens: bool  # which are taken as typed
    tally: Tally  # whole once the stream has ended
    fillers: Counter[str]  # the padding and placeholders that were taken out of lists


class _File(NamedTuple):
    name: str
    content: Table | Iterator[str]
    report: Callable[[], None]  # how far reading has got


def read_blocks(
    workspace: Path,
    sources: Sequence[Source],
    config: TrainConfig,
    report: Callable[[float], None],
    tokenizer: Tokenizer,
) -> Blocks:
    """`tokenizer` is the one that will cut the corpus, should it be text."""
    tally, fillers = Tally(), Counter[str]()
    if not sources:
        return Blocks(_sentences(workspace, tally), True, tally, fillers)
    files = _files(workspace, sources, config, report)
    first = next(files, None)
    files = chain([first], files) if first else files
    # Whoever names a tokenizer wants it used. A continued run names its parent's, and means nothing by that.
    wants_cutting = "tokenizer" in config.model_fields_set and not config.continue_from
    if first and _holds_lists(first, config) and not wants_cutting:
        return Blocks(
            (block for file in files for block in _tokens(file, config, tally, fillers)), True, tally, fillers
        )
    texts = (text for file in files for text in _text(file, config, tally, tokenizer, cuts_lists=wants_cutting))
    return Blocks(_regroup(texts), False, tally, fillers)


def read_log(
    workspace: Path, sources: Sequence[Source], config: TrainConfig, report: Callable[[float], None], tally: Tally
) -> AbstractContextManager["EventLog"]:
    from wordkin.tables.events import open_log

    opened: list[_File] = []  # the file that is being read

    def tables() -> Iterator[Table]:
        for file in _files(workspace, sources, config, report):
            if isinstance(file.content, Table):  # where columns are named, a file that is no table is empty
                opened[:] = [file]
                yield file.content

    return open_log(tables, config, workspace, tally, lambda: opened[0].report())


def _sentences(workspace: Path, tally: Tally) -> Iterator[Block]:
    import pyarrow as pa

    with (workspace / SENTENCES).open("rb") as file:
        for batch in pa.ipc.open_stream(file):
            tally.rows += batch.column(0).null_count
            yield batch.column(0)


def _files(
    workspace: Path, sources: Sequence[Source], config: TrainConfig, report: Callable[[float], None]
) -> Iterator[_File]:
    sizes = [(workspace / source["path"]).stat().st_size for source in sources]
    total, done = max(1, sum(sizes)), 0
    for source, size in zip(sources, sizes, strict=True):
        for member in members(workspace / source["path"], source["name"]):

            def progress(before: int = done, bytes_read: Callable[[], int] = member.bytes_read) -> None:
                report((before + bytes_read()) / total)

            yield _File(member.name, open_table(member, config.table_options, config.columns), progress)
        done += size


def _holds_lists(file: _File, config: TrainConfig) -> bool:
    return isinstance(file.content, Table) and file.content.holds_lists(file.content.find(config.columns)[0])


def _columns(file: _File, config: TrainConfig, tally: Tally) -> Iterator[list[Column]]:
    from wordkin.tables.columns import read_columns

    if isinstance(table := file.content, Table):  # where columns are named, a file that is no table is empty
        for batch in read_columns(table, table.find(config.columns), config.null_values, tally):
            yield batch
            file.report()


def _mixed(file: _File) -> BadInput:
    return BadInput(
        f"{file.name} and the files before it mix text with lists of tokens. Set `tokenizer` to cut them all."
    )


def _tokens(file: _File, config: TrainConfig, tally: Tally, fillers: Counter[str]) -> Iterator[Block]:
    from wordkin.tables.columns import as_tokens
    from wordkin.tables.fillers import placeholders, without_fillers

    if not _holds_lists(file, config) and (isinstance(file.content, Table) or any(map(str.strip, file.content))):
        raise _mixed(file)
    unwanted = placeholders(config.null_values, may_be_words=not config.is_log)
    return (as_tokens(without_fillers(lists, unwanted, fillers), tally) for (lists,) in _columns(file, config, tally))


def _text(file: _File, config: TrainConfig, tally: Tally, tokenizer: Tokenizer, *, cuts_lists: bool) -> Iterator[str]:
    if isinstance(file.content, Table):
        if _holds_lists(file, config) and not cuts_lists:
            raise _mixed(file)
        yield from (_cells(column, tally, tokenizer) for (column,) in _columns(file, config, tally))
        return
    yield from tokenizer.join_broken_words_across(_tallied(file.content, tally, file.report))


def _cells(column: Column, tally: Tally, tokenizer: Tokenizer) -> str:
    """A word may be broken within a cell, but never runs on into the next row."""
    from wordkin.tables.columns import as_text

    text = as_text(column, tally)
    if tokenizer.join_broken_words(text) == text:
        return text
    return "".join(tokenizer.join_broken_words(as_text(column.slice(row, 1), Tally())) for row in range(len(column)))


def _tallied(content: Iterator[str], tally: Tally, report: Callable[[], None]) -> Iterator[str]:
    """A file's text, with a line end after it."""
    last = "\n"
    for text in filter(None, content):
        tally.rows, last = tally.rows + text.count("\n"), text[-1]
        yield text
        report()
    tally.rows += last != "\n"
    yield "\n"


def _regroup(pieces: Iterable[str], size: int = 1 << 21) -> Iterator[str]:
    """Joins small files, and cuts long ones between words, so that a line may be of any length."""
    held: list[str] = []
    length = 0
    for piece in pieces:
        length += len(piece)
        if length >= size and (cut := piece.rfind("\n") + 1 or _last_gap(piece)):
            yield "".join([*held, piece[:cut]])
            held, piece, length = [], piece[cut:], len(piece) - cut
        elif length > MAX_UNBROKEN:
            raise TooLarge(f"The text runs on without a space for more than {MAX_UNBROKEN:,} characters, the limit.")
        held.append(piece)
    yield "".join(held)


def _last_gap(text: str) -> int:
    gap = pattern(r"(?r)[\s。]").search(text)
    return gap.end() if gap else 0


def own_share(blocks: Iterable[Block], group: ProcessGroup) -> Iterator[Block]:
    """A slice of every block, cut at line ends, so that each rank has an even sample of the whole corpus."""
    if group.size == 1:
        yield from blocks
        return
    for block in blocks:
        start, stop = (_boundary(block, len(block) * rank // group.size) for rank in (group.rank, group.rank + 1))
        yield block[start:stop]
        yield "\n"


def _boundary(block: Block, at: int) -> int:
    """The first line end from `at` on. In a very long line of text, a space will do."""
    if at in (0, len(block)):
        return at
    if isinstance(block, str):
        found = [block.find("\n", at, at + _LONG_LINE), block.find(" ", at + _LONG_LINE)]
    else:
        found = [block.is_null().index(True, at).as_py()]
    return next((place for place in found if place >= 0), len(block))
