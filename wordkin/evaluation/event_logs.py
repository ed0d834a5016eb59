"""Event logs as lists of sessions, read just as training reads them, to evaluate a version on."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from wordkin.errors import BadInput
from wordkin.tables.reader import open_table
from wordkin.tables.table import Table, Tally
from wordkin.text.packing import members

# ruff: noqa: PLC0415 (pydantic, Arrow and DuckDB, 150 ms, which no other evaluation needs)

LOG_OPTIONS = (
    "session_column",
    "item_column",
    "time_column",
    "time_format",
    "delimiter",
    "header",
    "null_values",
    "encoding",
)


def read_logs(files: Sequence[tuple[str, Path]], options: Mapping[str, Any]) -> dict[str, Iterable[list[str]]]:
    """By each file's name, with its folder if two are named alike. `options` are some of `LOG_OPTIONS`."""
    are_distinct = len({Path(name).name for name, _ in files}) == len(files)
    return {Path(name).name if are_distinct else name: _sessions(name, path, options) for name, path in files}


def _sessions(name: str, path: Path, options: Mapping[str, Any]) -> Iterator[list[str]]:
    from wordkin.config import TrainConfig
    from wordkin.tables.columns import read_columns
    from wordkin.tables.events import sessions

    config, tally = TrainConfig.parse(options), Tally()
    if not config.session_column or not options.keys() <= set(LOG_OPTIONS):
        raise BadInput(f"An event log needs session_column and item_column, and takes only: {', '.join(LOG_OPTIONS)}.")
    tables = (open_table(member, config.table_options, config.columns) for member in members(path, name))
    batches = (
        batch
        for table in tables
        if isinstance(table, Table)
        for batch in read_columns(table, table.find(config.columns), config.null_values, tally)
    )
    with tempfile.TemporaryDirectory() as spill:
        blocks = sessions(batches, Path(spill), tally, time_column=config.time_column, time_format=config.time_format)
        items = (item for block in blocks for item in block.dictionary_decode().to_pylist())
        yield from (list(session) for is_item, session in groupby(items, bool) if is_item)
