"""The server, the worker and the key."""

from typing import Any

import click

from wordkin.system.processes import exit_with_parent
from wordkin_app.cli.output import shared_options, show
from wordkin_app.settings import Settings


@click.command()
@click.option("--demo", is_flag=True, help="Train a small model first, which answers until you have one of your own.")
@click.option("--host", help="Any but loopback needs a key.  [default: 127.0.0.1]")
@click.option("--port", type=int, help="[default: 8000]")
@click.option("--corpora", metavar="DIR", help="The files that jobs can train on.  [default: ./corpora]")
@click.option("--workers", type=int, help="Processes that answer requests.  [default: 1]")
@click.option("--no-trainer", is_flag=True, help="Leave jobs to `wordkin worker`.")
@click.option(
    "--backup-to", metavar="URL", help="Keep this backup up to date. An empty store is first restored from it."
)
@click.option("--follow", metavar="URL", help="Be a read-only replica of this backup, with its copy in --models.")
@click.option("--default-model", metavar="REF", help="Answers requests that name no model.  [default: default]")
@shared_options
def serve(json: bool, **flags: Any) -> None:
    """Run the API and the explorer, with a trainer beside them."""
    from wordkin_app import server  # noqa: PLC0415 (450 ms that `key` and `--help` would pay)

    server.serve(Settings.from_flags(**flags))


@click.command()
@click.option("--with-parent", is_flag=True, hidden=True)
@shared_options
def worker(with_parent: bool, models: str | None, json: bool) -> None:
    """Run a trainer alone, which takes jobs from the queue."""
    if with_parent:
        exit_with_parent()
    from wordkin_app.jobs.worker import work  # noqa: PLC0415 (390 ms)

    work(Settings.from_flags(models=models))


@click.command()
@shared_options
def key(models: str | None, json: bool) -> None:
    """Show the server's admin key."""
    secret = Settings.from_flags(models=models).existing_key()
    show(json, {"key": secret}, lambda: secret)
