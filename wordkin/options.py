"""Options as plain records, which need no pydantic. Those of training are in `config`."""

import codecs
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, TypedDict

from wordkin.errors import BadInput

Promotion = Literal["auto", "always", "never"]
Analogy = tuple[str, str, str, str]
RatedPair = tuple[str, str, float]
DEFAULT_NULLS = ("", "NULL", "\\N")


class Option(NamedTuple):
    """What the API's parameter and the command's flag are made from."""

    kind: Any  # in JSON
    help: str
    default: Any = None
    limit: int | None = None  # over HTTP: of a list's length, or of a number


class SearchOptions(TypedDict, total=False):
    """What every search takes. The filters apply before the cut to `k`, and `queries.filters` applies them."""

    allow: Annotated[Iterable[str] | None, Option(list[str], "Only these words may answer.", limit=1_000_000)]
    deny: Annotated[Iterable[str] | None, Option(list[str], "These words may not answer.", limit=1_000_000)]
    min_count: Annotated[
        int | None,
        Option(int, "Rarer words may not answer. Unset: the version's own floor. 1 asks for every word.", limit=2**53),
    ]
    active_days: Annotated[
        int | None,
        Option(
            int,
            "Only items with an event in this many last days of the log, or with none. Unset: the version's own. 0 asks for all.",
            limit=100_000,
        ),
    ]
    where: Annotated[
        Mapping[str, Any] | None, Option(dict[str, Any], 'A filter on the catalogue, as {"price": {"$lt": 5}}.')
    ]
    fields: Annotated[Iterable[str] | None, Option(list[str], "Fields of the catalogue to show.", limit=500)]
    new_items: Annotated[bool, Option(bool, "Whether items that joined after training may answer.", default=True)]
    approximate: Annotated[bool, Option(bool, "Search by the version's approximate index.", default=False)]


SEARCH_OPTIONS: dict[str, Option] = {
    name: annotation.__metadata__[0] for name, annotation in SearchOptions.__annotations__.items()
}


def search_options(given: Mapping[str, Any]) -> SearchOptions:
    """Those of `given` that are search options, and are not at their defaults."""
    chosen: Any = {
        name: given[name]
        for name, option in SEARCH_OPTIONS.items()
        if given.get(name, option.default) != option.default
    }
    return chosen


def check_search_options(options: SearchOptions) -> None:
    """As Python checks a function's keywords."""
    for name in options.keys() - SEARCH_OPTIONS.keys():
        raise TypeError(f"There is no option {name!r}. The choices: {', '.join(SEARCH_OPTIONS)}.")


class ImportOptions(NamedTuple):
    encoding: str = "utf-8"  # of the keys
    member: str | None = None  # the file to take, of an archive that has several
    ignore_row_count: bool = False  # whether to take the rows that are there, whatever the header says
    with_index: bool | None = None  # an approximate one; None follows the live version
    key_column: str | None = None  # of a table
    vector_column: str | None = None  # of a table, that holds lists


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
