"""Back up, verify and restore a store, while it serves."""

import sys

import click

from wordkin.errors import Damaged
from wordkin.store import backups
from wordkin.store.registry import Store
from wordkin.system.urls import without_secrets
from wordkin_app.cli.output import note, shared_options, show, table

_commit_option = click.option("--commit", type=click.IntRange(1), help="An earlier one of the backup's commits.")


def _said(copied: backups.Copied, where: object) -> str:
    counts = f"{len(copied['copied'])} versions and {len(copied['catalogues'])} catalogues"
    return f"Copied {counts} to {without_secrets(str(where))}, which had {copied['kept']} of the versions already."


@click.command()
@click.argument("backup")
@click.option("--repair", is_flag=True, help="Read a bucket's files back, and send again any that are damaged.")
@click.option("--prune", is_flag=True, help="Leave out the versions that the store has deleted.")
@shared_options
def backup(backup: str, repair: bool, prune: bool, models: str | None, json: bool) -> None:
    """Copy what is new in the store to BACKUP, which is a folder or a URL such as s3://bucket/path."""
    copied = backups.back_up(Store(models), backup, repair=repair, prune=prune)
    show(json, copied, lambda: _said(copied, backup))


@click.command()
@click.argument("backup")
@click.argument("names", nargs=-1)
@click.option("--rewind", is_flag=True, help="Also set sound aliases and catalogues back to the backup's.")
@click.option("--yes", "-y", is_flag=True, help="Don't ask before rewinding.")
@click.option("--live", is_flag=True, help="Only the versions that aliases name, with the catalogues.")
@_commit_option
@shared_options
def restore(
    backup: str,
    names: tuple[str, ...],
    rewind: bool,
    yes: bool,
    live: bool,
    commit: int | None,
    models: str | None,
    json: bool,
) -> None:
    """Bring back from BACKUP what is missing or damaged, of every model or of NAMES."""
    store = Store(models)
    if rewind and (undone := backups.what_rewinding_undoes(backup, store, names, commit=commit)):
        for sentence in undone:
            note(sentence)
        if sys.stdin.isatty() and not yes:
            click.confirm("Go on?", abort=True, err=True)
    copied = backups.restore(backup, store, names, rewind=rewind, versions="live" if live else "all", commit=commit)
    show(json, copied, lambda: _said(copied, store.root))


@click.command()
@click.argument("backup", required=False)
@_commit_option
@shared_options
def verify(backup: str | None, commit: int | None, models: str | None, json: bool) -> None:
    """Test every checksum, alias and catalogue of the store, or of BACKUP."""
    found = backups.verify(backup or Store(models), commit)
    if json or not found["faults"]:
        show(json, found, lambda: f"All is sound: {found['versions']} versions and {found['catalogues']} catalogues.")
    if found["faults"]:
        raise Damaged(" ".join(found["faults"]))


@click.command()
@click.argument("backup")
@click.option("--json", is_flag=True, help="Print one JSON document.")
def commits(backup: str, json: bool) -> None:
    """List the commits of BACKUP that can be restored, the newest first."""
    found = backups.list_commits(backup)
    rows = [
        (
            entry["number"],
            entry["at"],
            " ".join(f"{alias}={number}" for alias, number in entry["aliases"].items()),
            " ".join(entry["catalogues"]),
        )
        for entry in found
    ]
    show(json, {"commits": found}, lambda: table([("commit", "time", "aliases", "catalogues"), *rows]))
