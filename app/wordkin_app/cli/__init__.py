"""The command line. A command's module is imported only when it runs, so a query starts in about NumPy's time."""

import importlib
from typing import Any

import click

from wordkin.about import __version__
from wordkin.errors import WordkinError, system_errors, worded
from wordkin.store.trainer_process import TrainerProcess
from wordkin.system.processes import trim_start_and_exit
from wordkin_app.advice import IN_A_TERMINAL

_MODULES = {
    "service": ("serve", "worker", "key"),
    "train": ("train",),
    "queries": (
        "vector",
        "neighbors",
        "analogy",
        "recommend",
        "similarity",
        "odd-one-out",
        "context",
        "words",
        "embed",
    ),
    "evaluation": ("evaluate", "compare"),
    "items": ("items",),
    "vector_files": ("import", "export"),
    "versions": ("models", "promote", "index"),
    "backups": ("backup", "verify", "restore", "commits"),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in _MODULES.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module, names in _MODULES.items():
            if cmd_name in names:
                members = vars(importlib.import_module(f"wordkin_app.cli.{module}")).values()
                return next(m for m in members if isinstance(m, click.Command) and m.name == cmd_name)
        return None

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] == "train":  # the child starts up while this process imports the command and checks its options
            ctx.obj = ctx.with_resource(TrainerProcess())
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with system_errors():
                return super().invoke(ctx)
        except WordkinError as error:
            from wordkin_app.cli.output import printable  # noqa: PLC0415 (NumPy, which the child's start must precede)

            raise click.ClickException(printable(worded(error.message, error.advice, IN_A_TERMINAL))) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(__version__, prog_name="wordkin")
def main() -> None:
    """Train word2vec models, keep their versions, and serve them."""
    trim_start_and_exit()
