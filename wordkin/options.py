"""Options as plain records, which need no pydantic. Those of training are in `config`."""

import codecs
from collections.abc import Sequence
from typing import Literal, NamedTuple

from wordkin.errors import BadInput

Promotion = Literal["auto", "always", "never"]
Analogy = tuple[str, str, str, str]
RatedPair = tuple[str, str, float]
DEFAULT_NULLS = ("", "NULL", "\\N")


class TableOptions(NamedTuple):
    encoding: str = "utf-8"
    delimiter: str | None = None  # "none" means that the file is not a table
    header: bool | None = None
    null_values: Sequence[str] = DEFAULT_NULLS


def table_options(encoding: str, delimiter: str | None, header: bool | None) -> TableOptions:
    """From the options as a user gives them."""
    return TableOptions(encoding_named(encoding), delimiter_named(delimiter), header)


def delimiter_named(given: str | None) -> str | None:
    if given and set(given) & set('"\r\n\0'):
        raise BadInput("A delimiter can't hold a quotation mark or a line end.")
    return {"tab": "\t", "\\t": "\t", "space": " "}.get(given or "", given)


def encoding_named(name: str) -> str:
    """Python's own name for it."""
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise BadInput(f"{name!r} is not a text encoding. Try utf-8, cp1252 or cp949.") from None
    return codecs.lookup(name).name
