"""What the trainer is asked to do. It is checked in full before a run starts or a job is accepted."""

import json
import os
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from wordkin.catalogue import no_catalogue
from wordkin.config import TrainConfig
from wordkin.errors import BadInput, Conflict
from wordkin.store.catalogues import StoredCatalogue
from wordkin.store.changes import model_lock
from wordkin.store.registry import Store
from wordkin.store.state import LIVE
from wordkin.store.workspace import PARENT, REQUEST
from wordkin.system.disk import replacing
from wordkin.tables.reader import open_table
from wordkin.tables.table import Table, find_columns
from wordkin.text.korean import require_kiwi
from wordkin.text.packing import files_in, members, require_file

SENTENCES, FEATURES = "sentences.arrow", "features.arrow"  # files of a workspace
_CHECKED_MEMBERS, _CHECKED_BYTES = 20, 1 << 16
# What a run takes from its parent, where it doesn't set them itself. It can't change the first group.
_FIXED = ("dim", "positional", "subwords", "objective", "architecture", "feature_columns")
_INHERITED = ("window", "tokenizer", "lowercase", "phrases", "stop_words", "negatives", "noise_exponent", "ordered")


class Source(TypedDict):
    path: str  # absolute, or within the workspace
    name: str  # what errors call it


class Request(TypedDict):
    model: str
    options: dict[str, Any]
    sources: list[Source]  # none where the workspace holds SENTENCES
    job: str | None
    ranks: bool  # whether this is one of several `torchrun` ranks
    parent_was_live: NotRequired[bool]


def corpus_files(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The files named, and those in the folders named, but for hidden ones."""
    files = []
    for path in map(Path, paths):
        if os.path.isdir(path):
            files += files_in(path)
        else:
            require_file(path)
            files.append(path)
    return files


def check_columns(path: Path, name: str, config: TrainConfig) -> None:
    """Refuses now a table that the run would refuse for its columns. Of an archive, only the first files are opened."""
    for member in islice(members(path, name), _CHECKED_MEMBERS):
        if isinstance(table := open_table(member, config.table_options, config.columns), Table):
            table.find(config.columns)
        if member.bytes_read() > _CHECKED_BYTES:
            break


def check_for_sentences(config: TrainConfig) -> None:
    if config.text_column or config.session_column or config.tokenizer == "korean":
        raise BadInput("Sentences are taken as they are: column options and the korean tokenizer don't apply to them.")


def write_request(
    store: Store,
    workspace: Path,
    model: str,
    config: TrainConfig,
    sources: Sequence[Source],
    *,
    job: str | None = None,
    ranks: bool = False,
) -> None:
    store.state(model)  # a bad name or a damaged store is refused now, and not after the run
    if not sources:
        check_for_sentences(config)
    request = Request(model=model, options=config.given(), sources=list(sources), job=job, ranks=ranks)
    options = request["options"]
    if config.continue_from:
        parent, request["parent_was_live"] = _hold_parent(store, workspace, config.continue_from)
        options = _continuing(store, parent, config)
    if options.get("tokenizer") == "korean":
        require_kiwi()
    if asked := options.get("feature_columns"):
        request["options"]["feature_columns"] = _snapshot_catalogue(store, model, asked, workspace / FEATURES)
    with replacing(workspace / REQUEST) as file:
        file.write(json.dumps(request).encode())


def begin_request(store: Store, workspace: Path) -> Request:
    """As the run starts. A parent that an alias names is the version that it names now, after any jobs ahead of this."""
    request: Request = json.loads((workspace / REQUEST).read_bytes())
    if ref := request["options"].get("continue_from"):
        parent, is_live = _hold_parent(store, workspace, ref)
        # Formats 1 and 2 replaced an alias by its version when the job was queued, so any parent may have been live.
        request["parent_was_live"] = is_live or (ref == parent and request.get("parent_was_live", True))
        request["options"] = _continuing(store, parent, TrainConfig.parse(request["options"]))
    return request


def _hold_parent(store: Store, workspace: Path, ref: str) -> tuple[str, bool]:
    """The version that `ref` means, which can't be deleted from now on, and whether it is live."""
    name = store.resolve(ref)[0]
    with model_lock(store, name):
        name, number = store.resolve(ref)  # under the lock, it is either deleted before this or known to be needed
        with replacing(workspace / PARENT) as file:
            file.write(f"{name}@{number}".encode())
        return f"{name}@{number}", store.state(name).aliases.get(LIVE) == number


def _snapshot_catalogue(store: Store, model: str, asked: Sequence[str], path: Path) -> list[str]:
    """So that no later change of the catalogue can change the run. Returns the columns' names as it has them."""
    from wordkin.catalogue.journal import write_table  # noqa: PLC0415 (Arrow, 40 ms)

    if (catalogue := StoredCatalogue(store, model).read()) is None:
        raise no_catalogue(
            BadInput, model, f"feature_columns needs a catalogue, and {model} has none.", "feature_columns"
        )
    fields = list(catalogue.kinds)
    names = list(dict.fromkeys(fields[at] for at in find_columns(f"The catalogue of {model}", fields, asked)))
    write_table(path, catalogue.merged(names))
    return names


def _continuing(store: Store, parent: str, config: TrainConfig) -> dict[str, Any]:
    version, given = store.load(parent), config.given()
    old: dict[str, Any] = {"feature_columns": []} | version.manifest.get("config", {})
    if version.is_imported:
        if config.architecture == "session" or config.session_options or config.subwords:
            raise Conflict(f"{parent} was imported, so only skip-gram or CBOW without subwords can continue from it.")
        old = {"dim": version.dim, "lowercase": version.tokenizer.lowercase}
        old["architecture"] = config.architecture or "skipgram"
    for name in (*_FIXED, "window") if old.get("positional") else _FIXED:
        if name in old and given.get(name) not in (None, old[name]):
            raise BadInput(
                f"{parent} has {name} {old[name]}, and a run that continues from it can't change that.", option=name
            )
    inherited = {name: old[name] for name in _FIXED + _INHERITED if name in old}
    set_here = {name: value for name, value in given.items() if name != "architecture"}
    return TrainConfig.parse(inherited | set_here | {"continue_from": parent}).given()
