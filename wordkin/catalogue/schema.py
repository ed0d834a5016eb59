"""What a catalogue remembers of how it was read, besides its fields' kinds. It lives in its table, so every copy has it."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple, Self

import orjson
import pyarrow as pa

_METADATA = b"wordkin.schema"


class Schema(NamedTuple):
    key_column: str | None = None
    title_column: str | None = None
    decimal: str | None = None
    dialect: str | None = None  # of the files that `decimal` holds for: their delimiter, or their format
    asked: Mapping[str, str] = MappingProxyType({})  # the kinds that the user has given
    separators: Mapping[str, str] = MappingProxyType({})  # by field of lists

    @classmethod
    def of(cls, table: pa.RecordBatch) -> Self:
        """A table of format 2 has none."""
        stored = orjson.loads((table.schema.metadata or {}).get(_METADATA, b"{}"))
        return cls(**{name: stored[name] for name in cls._fields if name in stored})

    def stored_in(self, table: pa.RecordBatch) -> pa.RecordBatch:
        return table.replace_schema_metadata({_METADATA: orjson.dumps(self._asdict(), default=dict)})
