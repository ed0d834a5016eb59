"""Publishes another tool's vectors as a version."""

import os
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from wordkin.arrays import Array, Floats, Ints
from wordkin.errors import BadInput, system_errors
from wordkin.formats.choosing import open_chosen
from wordkin.formats.libraries import from_gensim
from wordkin.formats.vector_file import LARGEST, VectorFile
from wordkin.formats.wordkin_file import is_wordkin_file, read_wordkin_file
from wordkin.manifest import ImportFacts, Manifest, Skipped, TokenizerSettings
from wordkin.options import ImportOptions, Promotion, encoding_named
from wordkin.store.catalogues import StoredCatalogue
from wordkin.store.outcome import Outcome
from wordkin.store.publish import publish
from wordkin.store.registry import Store, parse_ref
from wordkin.store.version_folder import npy_header
from wordkin.store.workspace import temporary_workspace
from wordkin.system.cores import ordered_map
from wordkin.system.disk import replacing
from wordkin.system.limits import MAX_TOKEN, check_memory
from wordkin.text.tokenizer import RULES
from wordkin.version import Version

_LISTED = 100  # skipped rows that are named
_OF_ITS_STORE = {"format", "wordkin", "created", "parent", "parent_was_live", "job", "files", "index"}
_OF_ITS_STORE |= {"alignment", "refresh_vectors", "gate", "went_live"}
_NOT_UTF8 = "the key is not UTF-8"


class Imported(Outcome, ImportFacts):
    words: int
    dim: int


class _Read(NamedTuple):
    file: VectorFile
    words: list[str]
    matrix: Path
    counts: Ints | None
    facts: ImportFacts


def import_file(
    store: Store,
    model: str,
    path: Path,
    *,
    promote: Promotion = "auto",
    options: ImportOptions = ImportOptions(),  # noqa: B008 (a tuple)
    name: str | None = None,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> Imported:
    """`name` is what errors call the file."""
    store.state(model)  # a bad name or a damaged store is refused before the file is read
    options = options._replace(encoding=encoding_named(options.encoding))
    with system_errors():
        if os.path.isfile(path) and is_wordkin_file(path):
            return import_version(store, model, read_wordkin_file(path, name or str(path)), promote, options.with_index)
        with temporary_workspace(store) as workspace, open_chosen(path, name, options, workspace) as (member, file):
            size = max(1, path.stat().st_size)
            read = _read(member.name, file, workspace, options, lambda: on_progress(min(member.bytes_read() / size, 1)))
            return _publish(store, model, read, promote, options.with_index)


def import_keyed_vectors(store: Store, model: str, keyed: Any, promote: Promotion, index: bool | None) -> Imported:
    store.state(model)
    with system_errors(), temporary_workspace(store) as workspace:
        read = _read(f"The {type(keyed).__name__}", from_gensim(keyed), workspace, ImportOptions(), lambda: None)
        return _publish(store, model, read, promote, index)


def _publish(store: Store, model: str, read: _Read, promote: Promotion, index: bool | None) -> Imported:
    text = "\0".join(read.words)
    tokenizer = TokenizerSettings(name="whitespace", lowercase=text == text.lower(), phrases="_" in text, rules=RULES)
    facts = Manifest(tokenizer=tokenizer, imported=read.facts)
    arrays: dict[str, Array | Path] = {"vectors": read.matrix}
    if read.counts is not None:
        arrays["counts"] = read.counts
    if read.file.ngrams:
        facts["hashed_ngrams"], arrays["ngram_vectors"] = read.file.ngrams
    outcome = publish(store, model, read.words, arrays, facts, promote=promote, index=index)
    return _imported(store, outcome, read.facts, words=len(read.words), dim=read.file.dim)


def import_version(
    store: Store, model: str, version: Version, promote: Promotion, index: bool | None = None
) -> Imported:
    """Publishes a whole version from elsewhere, without what its manifest says of its place in that store."""
    arrays = {name: array for name, array in version.arrays.items() if not name.startswith(("words.", "search."))}
    facts = cast(Manifest, {name: fact for name, fact in version.manifest.items() if name not in _OF_ITS_STORE})
    outcome = publish(store, model, version.vocabulary.all, arrays, facts, promote=promote, index=index)
    return _imported(
        store, outcome, ImportFacts(format="wordkin", skipped_count=0, skipped=[]), words=len(version), dim=version.dim
    )


def _imported(store: Store, outcome: Outcome, facts: ImportFacts, *, words: int, dim: int) -> Imported:
    StoredCatalogue(store, parse_ref(outcome["model"])[0]).add_note_to(outcome)
    told = cast(Outcome, {name: fact for name, fact in outcome.items() if name in Outcome.__annotations__})
    return Imported(**told, **facts, words=words, dim=dim)


def _read(name: str, file: VectorFile, workspace: Path, options: ImportOptions, on_rows: Callable[[], None]) -> _Read:
    """The vectors go straight to the file that the version will have, so they are never all in memory."""
    words: dict[str, None] = {}
    counted: list[Ints] = []
    foreign: list[bytes] = []  # keys that are in another encoding
    facts, row = ImportFacts(format=file.format, skipped_count=0, skipped=[]), 0
    if file.columns:
        facts["columns"] = list(file.columns)

    def sound_rows() -> Iterator[memoryview]:
        nonlocal row
        for keys, vectors, counts in file.rows:
            rows = max(file.promised or 0, row + len(keys))
            check_memory(f"{name}, at {rows:,} rows,", rows * (file.dim / 2 + 200), "Import fewer rows.")
            faults = _add(keys, vectors, words)
            facts["skipped_count"] += len(faults)
            for at, reason in islice(faults.items(), _LISTED - len(facts["skipped"])):
                key = keys[at].decode(errors="backslashreplace")[:200]
                facts["skipped"].append(Skipped(row=row + at + 1, key=key, reason=reason))
            foreign.extend(keys[at] for at in faults if faults[at] == _NOT_UTF8 and not _is_cut_short(keys[at]))
            counted.extend([] if counts is None else [np.delete(counts, list(faults))])
            yield (np.delete(vectors, list(faults), 0) if faults else vectors).data
            row += len(keys)
            on_rows()

    matrix = workspace / "vectors.npy"
    with replacing(matrix, sync=False) as out:
        out.write(npy_header("<f4", (0, file.dim)))
        sum(ordered_map(out.write, sound_rows(), threads=1, ahead=1))
        out.seek(0)
        out.write(npy_header("<f4", (len(words), file.dim)))
    if file.promised not in (None, row) and not options.ignore_row_count:
        cause = "It may be cut short" if row < (file.promised or 0) else "The header may be wrong"
        raise BadInput(
            f"{name} has {row:,} rows, and its header says {file.promised:,}. {cause}. "
            "To take the rows that it has, set `ignore_row_count`.",
            option="ignore_row_count",
        )
    if foreign and len(foreign) >= sum(not word.isascii() for word in words):
        key = foreign[0].decode(errors="backslashreplace")[:60]
        raise BadInput(
            f"{name} has keys that are not UTF-8, such as '{key}'. Name its `encoding`, such as latin-1.",
            option="encoding",
        )
    if not words:
        raise BadInput(f"{name} has no usable rows.")
    return _Read(file, list(words), matrix, _whole_counts(counted, len(words)), facts)


def _is_cut_short(key: bytes) -> bool:
    """word2vec cuts long keys, even in the middle of a character. A lone byte from 0xe0 up is rather Latin-1's."""
    whole = key.decode(errors="ignore").encode()
    return key.startswith(whole) and bool(re.fullmatch(rb"[\xc2-\xde]|[\xe0-\xf4][\x80-\xbf]+", key[len(whole) :]))


def _whole_counts(parts: list[Ints], words: int) -> Ints | None:
    """A version's counts are for every word and the highest first, or else it has none."""
    counts = np.concatenate(parts) if parts else np.zeros(0, int)
    return counts if len(counts) == words and (np.diff(counts) <= 0).all() and counts[-1] > 0 else None


def _add(keys: list[bytes], vectors: Floats, words: dict[str, None]) -> dict[int, str]:
    """Adds the keys of the sound rows to `words`, and returns why each other row is left out."""
    faults: dict[int, str] = {}
    unsound = set()
    if not -LARGEST < vectors.min(initial=0) <= vectors.max(initial=0) < LARGEST:
        unsound = set(np.flatnonzero(~(np.abs(vectors).max(1) < LARGEST)).tolist())
    for at, key in enumerate(keys):
        try:
            word = key.decode()
        except UnicodeDecodeError:
            faults[at] = _NOT_UTF8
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
