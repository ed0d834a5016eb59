"""`wordkin train`. Its flags are made from `TrainConfig`."""

import os
from contextlib import nullcontext
from json import JSONDecodeError, loads
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click
from pydantic.fields import FieldInfo

from wordkin.config import OPTION_GROUPS, TrainConfig
from wordkin.errors import BadInput
from wordkin.evaluation.questions import read_questions
from wordkin.store import runs
from wordkin.store.downloads import downloaded
from wordkin.store.progress_bar import training_bar
from wordkin.store.registry import Store
from wordkin.store.trainer_process import TrainerProcess
from wordkin.tables.sql import given_or_query
from wordkin.text.decoding import read_text
from wordkin_app.cli.output import model_option, shared_options, show, with_advice

_LISTS = {
    "stop_words": ("WORDS", "Words to leave out, parted by commas, or a file of them."),
    "feature_columns": ("NAMES", "Fields of the catalogue that take part in each item's vector, parted by commas."),
    "null_values": ("TEXT", "A cell that means no value; repeat it for each.  [default: NULL and \\N]"),
    "checks": ("FILE", 'A JSON list of checks, in which {"file": ...} may stand for pairs or analogies.'),
}


def _flag(name: str, field: FieldInfo) -> click.Option:
    flag, kinds = "--" + name.replace("_", "-"), get_args(field.annotation) or (field.annotation,)
    settings: dict[str, Any] = {"envvar": f"WORDKIN_{name.upper()}", "help": field.description}
    if name in _LISTS:
        return click.Option([flag], multiple=True, metavar=_LISTS[name][0], help=_LISTS[name][1])
    if field.default is not None:
        settings["help"] += f"  [default: {str(field.default).lower()}]"
    if bool in kinds:
        return click.Option([f"{flag}/--no-{flag[2:]}"], default=None, **settings)
    for kind in (field.annotation, *kinds):
        if get_origin(kind) is Literal:
            return click.Option([flag], type=click.Choice(get_args(kind)), **settings)
    return click.Option([flag], type=kinds[0] if kinds[0] in (int, float) else str, **settings)


def _stop_words(given: str) -> list[str]:
    if not os.path.isfile(given) and (os.sep in given.strip(os.sep) or given.endswith(".txt")) and "," not in given:
        raise BadInput(f"The stop word file {given} does not exist.")
    text = read_text(Path(given)) if os.path.isfile(given) else given
    return [word.strip('"') for word in text.replace(",", " ").replace(";", " ").split()]


def _checks(path: Path) -> list[Any]:
    try:
        checks = loads(read_text(path))
    except JSONDecodeError as error:
        raise BadInput(f"{path} is not valid JSON: {error}.") from None
    checks = checks if isinstance(checks, list) else [checks]
    for check in checks:
        if isinstance(check, dict) and "file" in check:
            file = path.parent / str(check.pop("file"))
            sections, pairs, _ = read_questions(file)
            check.setdefault("name", file.name)
            check.update({"pairs": pairs} if pairs else {"analogies": [q for part in sections.values() for q in part]})
    return checks


class _GroupedHelp(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        flags = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        rows = {flag.name: row for flag in flags if (row := flag.get_help_record(ctx))}
        sections = {title: [rows.pop(name) for name in group.model_fields] for title, group in OPTION_GROUPS.items()}
        for title, section in {"Options": list(rows.values()), **sections}.items():
            with formatter.section(title):
                formatter.write_dl(section)


@click.command(cls=_GroupedHelp)
@click.argument("corpus", nargs=-1)
@click.option("--sql", metavar="QUERY", help="A DuckDB query, whose rows are the table, in place of CORPUS.")
@model_option
@shared_options
@click.pass_obj
def train(
    trainer: TrainerProcess,
    /,
    corpus: tuple[str, ...],
    sql: str | None,
    model: str,
    models: str | None,
    json: bool,
    **flags: Any,
) -> None:
    """Train on files, folders or URLs, and publish a version.

    A run that was interrupted goes on from its checkpoint when the same command is given again.
    """
    if not corpus and sql is None:
        raise click.UsageError("Missing argument 'CORPUS...', or --sql.")
    flags["stop_words"] = [word for given in flags["stop_words"] for word in _stop_words(given)] or None
    flags["checks"] = [check for path in flags["checks"] for check in _checks(Path(path))] or None
    flags["feature_columns"] = [name.strip() for given in flags["feature_columns"] for name in given.split(",")] or None
    flags["null_values"] = list(flags["null_values"]) or None
    config = TrainConfig.parse({name: value for name, value in flags.items() if value is not None})
    # `torchrun` sets these. Only its first rank speaks.
    ranks, speaks = os.environ.get("WORLD_SIZE", "1") != "1", os.environ.get("RANK", "0") == "0"
    given = given_or_query(list(corpus) or None, sql)
    with downloaded(given, progress=speaks) as local, training_bar() if speaks else nullcontext() as report:
        outcome = runs.train(trainer, Store(models), model, local, config, on_progress=report, ranks=ranks)
    if speaks:
        outcome["message"] = with_advice(outcome)
        show(json, {"state": "succeeded", **outcome}, lambda: outcome["message"])


train.params += [_flag(name, field) for name, field in TrainConfig.model_fields.items()]
