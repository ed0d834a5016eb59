"""The store: list, promote, delete and prune."""

from collections.abc import Iterator, Sequence

import click

from wordkin.store import changes
from wordkin.store.indexes import build_index
from wordkin.store.leftovers import clear_leftovers
from wordkin.store.outcome import describe_index
from wordkin.store.registry import Listing, Store, parse_ref
from wordkin.store.state import LIVE
from wordkin_app.cli.output import note, shared_options, show, table


@click.group("models", invoke_without_command=True)
@shared_options
@click.pass_context
def versions(context: click.Context, models: str | None, json: bool) -> None:
    """List the store's models and versions, or remove some."""
    context.default_map = {name: {"models": models, "json": json} for name in versions.commands}
    if not context.invoked_subcommand:
        listing = Store(models).listing()
        show(json, listing, lambda: table(_rows(listing)) if listing["models"] else "The store has no models yet.")
        for model in listing["models"]:
            if "error" in model:
                note(model["error"])


def _rows(listing: Listing) -> Iterator[Sequence[object]]:
    yield "version", "aliases", "words", "dim", "created", ""
    for entry in (version for model in listing["models"] for version in model["versions"]):
        manifest = entry["manifest"] or {}
        remark = entry.get("error") or ("" if manifest["gate"]["passed"] else "failed its gate")
        yield entry["model"], ", ".join(entry["aliases"]), *map(manifest.get, ("words", "dim", "created")), remark
    for model in listing["models"]:
        if not model["total"] and model["has_catalogue"]:
            yield model["name"], "", None, None, None, "has a catalogue, and no version yet"


@versions.command()
@click.argument("ref")
@shared_options
def delete(ref: str, models: str | None, json: bool) -> None:
    """Delete the version name@3, or remove the alias name@alias."""
    name, tag = parse_ref(ref)
    if "@" in ref and isinstance(tag, str):
        changes.remove_alias(Store(models), name, tag)
    else:
        changes.delete(Store(models), ref)
    show(json, {"deleted": [ref]}, lambda: f"Deleted {ref}.")


@versions.command()
@click.argument("names", nargs=-1)
@click.option(
    "--keep", default=3, type=click.IntRange(0), show_default=True, help="The newest versions of each to keep."
)
@click.option("--yes", "-y", is_flag=True, help="Don't ask.")
@shared_options
def prune(names: tuple[str, ...], keep: int, yes: bool, models: str | None, json: bool) -> None:
    """Delete old versions that no alias or job needs, and with no NAMES the checkpoints of interrupted runs."""
    store = Store(models)
    numbers = {name: changes.prunable(store, name, keep) for name in names or store.names()}
    doomed = [f"{name}@{number}" for name, chosen in numbers.items() for number in chosen]
    checkpoints = store.root / ".work" / "checkpoints"
    left = [] if names else list(checkpoints.glob("*"))
    if (doomed or left) and not yes:
        note("This deletes " + ", ".join([*doomed, *([f"{len(left)} checkpoints"] if left else [])]) + ".")
        click.confirm("Go on?", abort=True, err=True)
    for name in filter(numbers.get, numbers):
        changes.delete_versions(store, name, numbers[name])
    clear_leftovers(store)
    for checkpoint in left:
        checkpoint.unlink(missing_ok=True)
    show(json, {"deleted": doomed}, lambda: f"Deleted {', '.join(doomed) or 'no versions'}.")


@click.command()
@click.argument("ref")
@click.option("--alias", default=LIVE, show_default=True)
@shared_options
def promote(ref: str, alias: str, models: str | None, json: bool) -> None:
    """Point an alias at a version: promote it, or roll back to it."""
    entry = changes.promote(Store(models), ref, alias)
    show(json, entry, lambda: f"{entry['model']} is {alias}.")


@click.command()
@click.argument("ref")
@shared_options
def index(ref: str, models: str | None, json: bool) -> None:
    """Build a version's approximate index, for queries that ask for it."""
    built = build_index(Store(models), ref)
    show(json, built, lambda: f"{built['model']} is indexed. {describe_index(built)}")
