"""From finished matrices to a version: align, build the search data, judge, write, and go live."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from wordkin.about import __version__
from wordkin.arrays import Array, Ints
from wordkin.errors import Damaged, NotFound
from wordkin.manifest import FORMAT, CheckResult, Manifest, Note, is_of_log, safeguard_result
from wordkin.options import Promotion
from wordkin.queries.pooling import fit_whitening
from wordkin.search import codes
from wordkin.store.align import align, why_refresh
from wordkin.store.changes import LiveMoved, add_version, publishing
from wordkin.store.fitness import assess
from wordkin.store.gate import judge
from wordkin.store.indexes import has_index, make_index, save_index
from wordkin.store.leftovers import clear_leftovers
from wordkin.store.outcome import Published, outcome, outcome_of
from wordkin.store.registry import Store, parse_ref
from wordkin.store.state import LIVE, now
from wordkin.store.version_folder import map_array
from wordkin.text import keys
from wordkin.version import Version

if TYPE_CHECKING:  # an import never needs pydantic
    from wordkin.config import Check


class _Live(NamedTuple):
    number: int | None
    version: Version | None
    faults: list[CheckResult]  # why it can't be opened


def publish(
    store: Store,
    name: str,
    words: Sequence[str],
    given: Mapping[str, Array | Path],
    facts: Manifest,
    *,
    promote: Promotion = "auto",
    checks: Sequence["Check"] = (),
    rotate: bool = False,
    corpus_pairs: Ints | None = None,
    index: bool | None = None,
    notes: Sequence[Note] = (),
) -> Published:
    """A path in `given` is of a `.npy` file, which the version takes over. `corpus_pairs` is a run's sample.

    `notes` are for the result alone, and are not stored.
    Unless `index` says, it gets an approximate index if the live version has one, so that no query that asks for it fails.
    """
    arrays = {part: map_array(array) if isinstance(array, Path) else array for part, array in given.items()}
    clear_leftovers(store)
    with publishing(store, name):
        if job := facts.get("job"):
            with suppress(NotFound):
                return outcome_of(store, name, job)
        objections: list[CheckResult] = []
        while True:
            live = _live(store, name)
            manifest = _manifest(words, arrays, facts, live.version, rotate=rotate)
            derived = keys.pack("words", words) | codes.build(arrays["vectors"])
            if facts.get("config", {}).get("weight_decay") and "counts" in arrays and not is_of_log(facts):
                derived["whitening"] = fit_whitening(arrays["vectors"], arrays["counts"])
            new = Version(f"{name}@new", manifest, arrays | derived)
            if corpus_pairs is not None:
                manifest["fitness"] = assess(new, live.version, corpus_pairs)
            faults = [*objections, *live.faults, *_lineage_faults(store, name, manifest, live.number)]
            gate = manifest["gate"] = judge(new, live.version, checks, faults)
            manifest["went_live"] = promote == "always" or (promote == "auto" and gate["passed"])
            if index or (index is None and live.version and has_index(store, live.version)):
                built, manifest["index"] = make_index(new)
                save_index(store, new, built, manifest["index"])
            try:
                number = add_version(store, name, manifest, {**given, **derived}, judged_against=live.number)
                return outcome(f"{name}@{number}", manifest, notes)
            except LiveMoved:
                detail = "Someone changed the live version while this one was being judged, and their choice stands."
                objections = [safeguard_result("rollback", False, detail)]
                given = arrays  # the files have gone with the first attempt, and their maps remain


def _manifest(
    words: Sequence[str], arrays: Mapping[str, Array], facts: Manifest, live: Version | None, *, rotate: bool
) -> Manifest:
    """With `rotate`, it first aligns `arrays` in place."""
    manifest = Manifest(format=FORMAT, wordkin=__version__, created=now())
    manifest |= Manifest(words=len(words), dim=arrays["vectors"].shape[1]) | facts
    if rotate:
        manifest["alignment"] = align(words, arrays, live, is_aligned=bool(live and facts.get("parent") == live.ref))
    if live and (cause := why_refresh(words, arrays["vectors"], live, manifest.get("alignment"))):
        manifest["refresh_vectors"] = f"Vectors that you stored from {live.ref} need refreshing: {cause}."
    return manifest


def _live(store: Store, name: str) -> _Live:
    number = None
    try:
        number = store.state(name).aliases.get(LIVE)
        return _Live(number, store.load(f"{name}@{number}") if number else None, [])
    except (Damaged, NotFound) as error:
        return _Live(
            number,
            None,
            [safeguard_result("live", False, f"It could not be compared with the live version: {error.message}")],
        )


def _lineage_faults(store: Store, name: str, manifest: Manifest, live_number: int | None) -> Iterator[CheckResult]:
    """A continued run must neither bring back a version that was rejected, nor drop one that went live meanwhile."""
    if not (parent := manifest.get("parent")):
        return
    live = f"{name}@{live_number}"
    if ancestor := _rolled_back_ancestor(store, parent):
        yield safeguard_result("rollback", False, f"It continues from {ancestor}, which has been rolled back.")
    elif manifest.get("parent_was_live") and live_number and parent.startswith(f"{name}@") and parent != live:
        detail = f"It continues from {parent}, but {live} has gone live since, and what that learnt would be lost."
        yield safeguard_result("parent", False, detail)


def _rolled_back_ancestor(store: Store, ref: str | None) -> str | None:
    """Of the versions that a run descends from, the nearest that has ever been live, if that was rolled back."""
    seen = set()
    with suppress(Damaged, NotFound):
        while ref and ref not in seen:
            seen.add(ref)
            name, number = parse_ref(ref)
            if number in (state := store.state_with_history(name)).live_versions:
                return ref if state.was_rolled_back(int(number)) else None
            ref = (store.describe(ref)["manifest"] or Manifest()).get("parent")
    return None
