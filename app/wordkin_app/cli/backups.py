"""Back up, verify and restore a store, while it serves."""

import sys
from pathlib import Path

import click

from wordkin.errors import Damaged
from wordkin.store import backups
from wordkin.store.registry import Store
from wordkin_app.cli.output import note, shared_options, show


def _said(copied: backups.Copied, where: Path) -> str:
    counts = f"{len(copied['copied'])} versions and {len(copied['catalogues'])} catalogues"
    return f"Copied {counts} to {where}, which had {copied['kept']} of the versions already."


@click.command()
@click.argument("folder", type=Path)
@shared_options
def backup(folder: Path, models: str | None, json: bool) -> None:
    """Copy the store's versions, aliases and catalogues to FOLDER. A later backup there copies only what is new."""
    copied = backups.back_up(Store(models), Store(folder))
    show(json, copied, lambda: _said(copied, folder))


@click.command()
@click.argument("folder", type=Path)
@click.argument("names", nargs=-1)
@click.option("--rewind", is_flag=True, help="Also set sound aliases and catalogues back to the backup's.")
@click.option("--yes", "-y", is_flag=True, help="Don't ask before rewinding.")
@shared_options
def restore(folder: Path, names: tuple[str, ...], rewind: bool, yes: bool, models: str | None, json: bool) -> None:
    """Bring back from a backup what is missing or damaged, of every model or of NAMES."""
    backup, store = Store(folder), Store(models)
    if rewind and (undone := backups.what_rewinding_undoes(backup, store, names)):
        for sentence in undone:
            note(sentence)
        if sys.stdin.isatty() and not yes:
            click.confirm("Go on?", abort=True, err=True)
    copied = backups.restore(backup, store, names, rewind=rewind)
    show(json, copied, lambda: _said(copied, store.root))


@click.command()
@click.argument("folder", type=Path, required=False)
@shared_options
def verify(folder: Path | None, models: str | None, json: bool) -> None:
    """Test every checksum, alias and catalogue of the store, or of the backup in FOLDER."""
    found = backups.verify(Store(folder or models))
    if json or not found["faults"]:
        show(json, found, lambda: f"All is sound: {found['versions']} versions and {found['catalogues']} catalogues.")
    if found["faults"]:
        raise Damaged(" ".join(found["faults"]))
