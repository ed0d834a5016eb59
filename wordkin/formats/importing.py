"""Publishes another tool's vector file as a version."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from wordkin.arrays import Floats
from wordkin.errors import BadInput, system_errors
from wordkin.formats.readers import open_vectors
from wordkin.release.publish import publish
from wordkin.store.disk import replacing
from wordkin.store.files import npy_header
from wordkin.store.registry import Store
from wordkin.store.workspace import temporary_workspace
from wordkin.system.cores import ordered_map
from wordkin.system.limits import MAX_TOKEN, check_memory
from wordkin.text.files import Member, members
from wordkin.versions.manifest import ImportFacts, Manifest, Skipped, TokenizerSettings

if TYPE_CHECKING:
    from wordkin.config import Promotion

_LISTED = 100  # skipped rows that are named
_LARGEST = 1e30


class Imported(ImportFacts):
    model: str
    live: bool
    message: str
    words: int
    dim: int


def import_file(
    store: Store,
    model: str,
    path: Path,
    *,
    promote: "Promotion" = "auto",
    name: str | None = None,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> Imported:
    store.state(model)  # a bad name or a damaged store is refused before the file is read
    with system_errors():
        if len(names := [member.name for member in members(path, name)]) != 1:
            raise BadInput(
                f"{name or path} holds {len(names)} files. Unpack it, and import one. {', '.join(names[:8])}"
            )
        size = max(1, path.stat().st_size)
        with temporary_workspace(store) as workspace:
            matrix = workspace / "vectors.npy"
            ((words, dim, facts),) = [
                _read(member, matrix, lambda done: on_progress(done / size)) for member in members(path, name)
            ]
            text = "\0".join(words)
            tokenizer = TokenizerSettings(name="whitespace", lowercase=text == text.lower(), phrases="_" in text)
            manifest = Manifest(tokenizer=tokenizer, imported=facts)
            outcome = publish(store, model, words, {"vectors": matrix}, manifest, promote=promote)
    return Imported(
        model=outcome["model"], live=outcome["live"], message=outcome["message"], words=len(words), dim=dim, **facts
    )


def _read(member: Member, matrix: Path, on_bytes: Callable[[int], None]) -> tuple[list[str], int, ImportFacts]:
    """The vectors go straight to the file that the version will have, so they are never all in memory."""
    file = open_vectors(member.name, member.blocks())
    words: dict[str, None] = {}
    facts, row = ImportFacts(format=file.format, skipped_count=0, skipped=[]), 0

    def sound_rows() -> Iterator[memoryview]:
        nonlocal row
        for keys, vectors in file.rows:
            rows = max(file.promised or 0, row + len(keys))
            check_memory(f"{member.name}, at {rows:,} rows,", rows * (file.dim / 2 + 200), "Import fewer rows.")
            faults = _add(keys, vectors, words)
            facts["skipped_count"] += len(faults)
            for at, reason in islice(faults.items(), _LISTED - len(facts["skipped"])):
                key = keys[at].decode(errors="backslashreplace")[:200]
                facts["skipped"].append(Skipped(row=row + at + 1, key=key, reason=reason))
            yield (np.delete(vectors, list(faults), 0) if faults else vectors).data
            row += len(keys)
            on_bytes(member.bytes_read())

    with replacing(matrix, sync=False) as out:
        out.write(npy_header("<f4", (0, file.dim)))
        sum(ordered_map(out.write, sound_rows(), threads=1, ahead=1))
        out.seek(0)
        out.write(npy_header("<f4", (len(words), file.dim)))
    if file.promised not in (None, row):
        cause = "It may be cut short" if row < (file.promised or 0) else "Correct the header"
        raise BadInput(f"{member.name} has {row:,} rows, and its header says {file.promised:,}. {cause}.")
    if not words:
        raise BadInput(f"{member.name} has no usable rows.")
    return list(words), file.dim, facts


def _add(keys: list[bytes], vectors: Floats, words: dict[str, None]) -> dict[int, str]:
    """Adds the keys of the sound rows to `words`, and returns why each other row is left out."""
    faults: dict[int, str] = {}
    unsound = set()
    if not -_LARGEST < vectors.min(initial=0) <= vectors.max(initial=0) < _LARGEST:
        unsound = set(np.flatnonzero(~(np.abs(vectors).max(1) < _LARGEST)).tolist())
    for at, key in enumerate(keys):
        try:
            word = key.decode()
        except UnicodeDecodeError:
            faults[at] = "the key is not UTF-8"
            continue
        if not word or "\0" in word:
            faults[at] = "the key is empty or holds a NUL"
        elif len(word) > MAX_TOKEN:
            faults[at] = f"the key has more than {MAX_TOKEN:,} characters"
        elif word in words:
            faults[at] = "an earlier row has the same key"
        elif at in unsound:
            faults[at] = "a number is NaN, infinite or beyond 1e30"
        else:
            words[word] = None
    return faults
