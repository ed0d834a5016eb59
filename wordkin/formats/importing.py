"""Publishes another tool's vector file as a version."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from wordkin.arrays import Floats
from wordkin.config import Promotion
from wordkin.errors import BadInput, system_errors
from wordkin.formats.readers import open_vectors
from wordkin.limits import MAX_TOKEN, check_memory
from wordkin.release.publish import publish
from wordkin.store.catalog import Store
from wordkin.store.manifest import ImportFacts, Manifest, Skipped, TokenizerSettings
from wordkin.store.refs import check_name
from wordkin.text.files import Member, members

_LISTED = 100  # skipped rows that are named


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
    promote: Promotion = "auto",
    name: str | None = None,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> Imported:
    check_name(model)
    with system_errors():
        if len(names := [member.name for member in members(path, name)]) != 1:
            raise BadInput(
                f"{name or path} holds {len(names)} files. Unpack it, and import one. {', '.join(names[:8])}"
            )
        size = max(1, path.stat().st_size)
        ((words, vectors, facts),) = [
            _read(member, lambda done: on_progress(done / size)) for member in members(path, name)
        ]
        text = "\0".join(words)
        tokenizer = TokenizerSettings(name="whitespace", lowercase=text == text.lower(), phrases="_" in text)
        outcome = publish(
            store, model, words, {"vectors": vectors}, Manifest(tokenizer=tokenizer, imported=facts), promote
        )
    shape = len(words), vectors.shape[1]
    return Imported(
        model=outcome["model"], live=outcome["live"], message=outcome["message"], words=shape[0], dim=shape[1], **facts
    )


def _read(member: Member, on_bytes: Callable[[int], None]) -> tuple[list[str], Floats, ImportFacts]:
    file = open_vectors(member.name, member.blocks())
    words: dict[str, None] = {}
    matrix, row = np.empty((0, file.dim), np.float32), 0
    facts = ImportFacts(format=file.format, skipped_count=0, skipped=[])
    for keys, vectors in file.rows:
        rows = max(file.promised or 0, row + len(keys))
        check_memory(f"{member.name}, at {rows:,} rows,", rows * (4.5 * file.dim + 200), "Import fewer rows.")
        start, sound = len(words), np.abs(vectors).max(1, initial=0) < 1e30
        if not (sound.all() and _add_all(keys, words)):
            for at, (key, is_sound) in enumerate(zip(keys, sound.tolist(), strict=True)):
                word = key.decode(errors="backslashreplace")
                if reason := _fault(key, word, is_sound, words):
                    sound[at] = False
                    facts["skipped_count"] += 1
                    if len(facts["skipped"]) < _LISTED:
                        facts["skipped"].append(Skipped(row=row + at + 1, key=word[:200], reason=reason))
                else:
                    words[word] = None
        # It grows with what is really there, whatever the header claims. Large blocks are remapped, not copied.
        matrix.resize((len(words), file.dim), refcheck=False)
        matrix[start:] = vectors if sound.all() else vectors[sound]
        row += len(keys)
        on_bytes(member.bytes_read())
    if file.promised not in (None, row):
        cause = "It may be cut short" if row < (file.promised or 0) else "Correct the header"
        raise BadInput(f"{member.name} has {row:,} rows, and its header says {file.promised:,}. {cause}.")
    if not words:
        raise BadInput(f"{member.name} has no usable rows.")
    return list(words), matrix, facts


def _add_all(keys: list[bytes], words: dict[str, None]) -> bool:
    """Adds a block's keys at once, if none of them has a fault."""
    try:
        new = dict.fromkeys(map(bytes.decode, keys))
    except UnicodeDecodeError:
        return False
    plain = (
        len(new) == len(keys)
        and "" not in new
        and "\0" not in "".join(new)
        and max(map(len, new), default=0) <= MAX_TOKEN
    )
    if plain := plain and words.keys().isdisjoint(new):
        words.update(new)
    return plain


def _fault(key: bytes, word: str, is_sound: bool, seen: dict[str, None]) -> str | None:
    if word.encode() != key:
        return "the key is not UTF-8"
    if not word or "\0" in word:
        return "the key is empty or holds a NUL"
    if len(word) > MAX_TOKEN:
        return f"the key has more than {MAX_TOKEN:,} characters"
    if word in seen:
        return "an earlier row has the same key"
    return None if is_sound else "a number is NaN, infinite or beyond 1e30"
