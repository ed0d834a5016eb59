"""The options that commands share, and how they print."""

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any

import click
import orjson

from wordkin.catalogue.live import ItemOptions, LiveCatalogue
from wordkin.queries.answers import dumps
from wordkin.store.registry import Store, parse_ref
from wordkin.version import Version

model_option = click.option(
    "--model",
    default="default",
    envvar=["WORDKIN_MODEL", "WORDKIN_DEFAULT_MODEL"],
    metavar="REF",
    help="name, name@3 or name@alias.",
    show_default=True,
)


def shared_options(command: Callable[..., None]) -> Callable[..., None]:
    store = click.option("--models", metavar="DIR", help="The store.  [default: WORDKIN_MODELS, or ./models]")
    return store(click.option("--json", is_flag=True, help="Print one JSON document, as the API gives it.")(command))


def load(model: str, models: str | None) -> Version:
    """From the options `--model` and `--models`."""
    return Store(models).load(model)


def json_text(given: str) -> Any:
    return orjson.loads(given)


def item_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command `items_asked`."""

    @click.option(
        "--where",
        type=json_text,
        metavar="JSON",
        help="""A filter on the catalogue's fields, as '{"price": {"$lt": 5}}'.""",
    )
    @click.option(
        "--fields", multiple=True, metavar="NAME", help="A field of the catalogue to show. Repeat it for each."
    )
    @click.option(
        "--new-items/--no-new-items", default=True, help="Whether items that joined after training may answer."
    )
    @wraps(command)
    def with_items(where: Any, fields: tuple[str, ...], new_items: bool, **others: Any) -> None:
        command(items_asked=ItemOptions(where, fields, new_items), **others)

    return with_items


def catalogue(model: str, models: str | None) -> LiveCatalogue:
    return LiveCatalogue(Store(models), parse_ref(model)[0])


def printable(text: str) -> str:
    """A word may hold control characters, which must not reach the terminal as they are."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def table(rows: Iterable[Sequence[object]]) -> str:
    cells = [[printable("-" if cell is None else str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def show(json: bool, document: Any, text: Callable[[], str]) -> None:
    click.echo(dumps(document) if json else text())
