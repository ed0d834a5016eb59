"""The options that commands share, and how they print."""

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, get_origin

import click
import orjson

from wordkin.errors import worded
from wordkin.evaluation.evaluate import LOG_OPTIONS
from wordkin.options import SEARCH_OPTIONS, search_options
from wordkin.queries.answers import dumps
from wordkin.store.outcome import Outcome
from wordkin.store.registry import Store
from wordkin.stored_model import StoredModel
from wordkin_app.advice import IN_A_TERMINAL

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


def load(model: str, models: str | None) -> StoredModel:
    """From the options `--model` and `--models`."""
    store = Store(models)
    return StoredModel(store.load(model), store)


def search_flags(command: Callable[..., None]) -> Callable[..., None]:
    """A flag for each search option. The command gets them as `options`."""

    @wraps(command)
    def with_options(**flags: Any) -> None:
        given = {name: value for name in SEARCH_OPTIONS if (value := flags.pop(name)) != ()}
        command(options=search_options(given), **flags)

    for name, option in reversed(SEARCH_OPTIONS.items()):
        flag, kind = "--" + name.replace("_", "-"), get_origin(option.kind) or option.kind
        settings: dict[str, Any] = {"help": option.help, "type": kind}
        if kind is bool:
            flag, settings["default"] = f"{flag}/--no-{flag[2:]}", option.default
        elif kind is list:
            settings = {"help": f"{option.help} Repeat it for each.", "multiple": True}
        elif kind is dict:
            settings |= {"type": orjson.loads, "metavar": "JSON"}
        click.option(flag, **settings)(with_options)
    return with_options


def log_flags(command: Callable[..., None]) -> Callable[..., None]:
    """The options by which training reads an event log. The command gets those that are given as `log_options`."""

    @wraps(command)
    def with_options(**flags: Any) -> None:
        given = {name: value for name in LOG_OPTIONS if (value := flags.pop(name)) not in (None, ())}
        command(log_options=given, **flags)

    for name in reversed(LOG_OPTIONS):
        flag = "--header/--no-header" if name == "header" else "--" + name.replace("_", "-")
        click.option(flag, default=None, multiple=name == "null_values", help="As in `train`, for an event log.")(
            with_options
        )
    return with_options


def with_advice(outcome: Outcome) -> str:
    return worded(outcome["message"], outcome["advice"], IN_A_TERMINAL)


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
