"""A request's files as a stream of blocks: text, or tokens that are to be taken as they are."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from wordkin.config import TrainConfig
from wordkin.errors import TooLarge
from wordkin.runs.request import SENTENCES, Source
from wordkin.system.limits import MAX_UNBROKEN
from wordkin.text.files import Member, decode, members
from wordkin.text.tokenizer import pattern
from wordkin_trainer.distributed.group import ProcessGroup

# Text, or an Arrow array of tokens with a null at each line end. Plain text never pays for importing Arrow.
Block: TypeAlias = str | Any
_LONG_LINE = 100_000  # characters
_TABLES = (".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".json")


def read_blocks(
    workspace: Path, sources: Sequence[Source], config: TrainConfig, report: Callable[[float], None]
) -> Iterator[Block]:
    if not sources:
        import pyarrow as pa  # noqa: PLC0415 (37 ms)

        with (workspace / SENTENCES).open("rb") as file:
            yield from (batch.column(0) for batch in pa.ipc.open_stream(file))
        return
    sizes = [(workspace / source["path"]).stat().st_size for source in sources]
    total, done = max(1, sum(sizes)), 0

    def files() -> Iterator[Member]:
        nonlocal done
        for source, size in zip(sources, sizes, strict=True):
            yield from members(workspace / source["path"], source["name"])
            done += size

    def tracked(member: Member, blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            yield block
            report((done + member.bytes_read()) / total)

    if config.session_column:
        from wordkin_trainer.corpus.events import sessions  # noqa: PLC0415 (DuckDB, 85 ms)
        from wordkin_trainer.corpus.tables import read_columns  # noqa: PLC0415 (Arrow, 37 ms)

        names = [name for name in (config.session_column, config.item_column, config.time_column) if name]
        batches = (batch for file in files() for batch in tracked(file, read_columns(file, names, config.encoding)))
        yield from sessions(batches, config.time_column, workspace)
    else:
        yield from _regroup(text for file in files() for text in tracked(file, _text(file, config)))


def _text(member: Member, config: TrainConfig) -> Iterator[str]:
    if config.text_column or member.suffix in _TABLES or member.is_parquet:
        from wordkin_trainer.corpus.tables import read_columns  # noqa: PLC0415 (Arrow, 37 ms)

        for batch in read_columns(member, [config.text_column] if config.text_column else [], config.encoding):
            yield "\n".join([*batch.column(0).drop_null().to_pylist(), ""]).replace("\0", " ").replace("\r", "\n")
    else:
        yield from decode(member.name, member.blocks(), config.encoding)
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
