"""From finished matrices to a version: align, build the search data, judge, write, and go live."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from typing_extensions import TypedDict

from wordkin.about import __version__
from wordkin.arrays import Array, Ints
from wordkin.errors import Damaged, NotFound
from wordkin.manifest import (
    FORMAT,
    CheckResult,
    CorpusFacts,
    Manifest,
    NextItemScores,
    describe_index,
    describe_next_item,
    describe_reading,
)
from wordkin.search import codes
from wordkin.store.align import align, why_refresh
from wordkin.store.changes import LiveMoved, add_version, publishing
from wordkin.store.fitness import assess
from wordkin.store.gate import judge
from wordkin.store.indexes import has_index, make_index, save_index
from wordkin.store.leftovers import clear_leftovers
from wordkin.store.registry import LIVE, Store
from wordkin.store.safeguards import describe, result
from wordkin.store.version_folder import map_array, read_manifest
from wordkin.text import keys
from wordkin.version import Version

if TYPE_CHECKING:  # an import never needs pydantic
    from wordkin.config import Check
    from wordkin.options import Promotion


class Published(TypedDict):
    """`message` says whether the version went live and, if not, why and how to promote it."""

    model: str
    live: bool
    message: str
    corpus: CorpusFacts | None
    holdout: NextItemScores | None
    loss: list[float]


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
    promote: "Promotion" = "auto",
    checks: Sequence["Check"] = (),
    rotate: bool = False,
    corpus_pairs: Ints | None = None,
    index: bool | None = None,
) -> Published:
    """A path in `given` is of a `.npy` file, which the version takes over. `corpus_pairs` is a run's sample.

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
            search = keys.pack("words", words) | codes.build(arrays["vectors"])
            new = Version(f"{name}@new", manifest, arrays | search)
            if corpus_pairs is not None:
                manifest["fitness"] = assess(new, live.version, corpus_pairs)
            faults = [*objections, *live.faults, *_rolled_back_parent(store, name, manifest, live.number)]
            gate = manifest["gate"] = judge(new, live.version, checks, faults)
            manifest["went_live"] = promote == "always" or (promote == "auto" and gate["passed"])
            if index or (index is None and live.version and has_index(store, live.version)):
                built, manifest["index"] = make_index(new)
                save_index(store, new, built, manifest["index"])
            try:
                number = add_version(store, name, manifest, {**given, **search}, judged_against=live.number)
                return _outcome(f"{name}@{number}", manifest)
            except LiveMoved:
                detail = "Someone changed the live version while this one was being judged, and their choice stands."
                objections = [result("rollback", False, detail)]
                given = arrays  # the files have gone with the first attempt, and their maps remain


def _manifest(
    words: Sequence[str], arrays: Mapping[str, Array], facts: Manifest, live: Version | None, *, rotate: bool
) -> Manifest:
    """With `rotate`, it first aligns `arrays` in place."""
    manifest = Manifest(format=FORMAT, wordkin=__version__, created=datetime.now(UTC).isoformat(timespec="seconds"))
    manifest |= Manifest(words=len(words), dim=arrays["vectors"].shape[1]) | facts
    if rotate:
        manifest["alignment"] = align(words, arrays, live, is_aligned=bool(live and facts.get("parent") == live.ref))
    if live and (cause := why_refresh(words, arrays["vectors"], live, manifest.get("alignment"))):
        manifest["refresh_vectors"] = f"Vectors that you stored from {live.ref} need refreshing: {cause}."
    return manifest


def outcome_of(store: Store, name: str, job: str) -> Published:
    """What a job published. With this, one that was killed just after publishing doesn't publish again."""
    for number in reversed(store.versions(name)):
        with suppress(Damaged):
            manifest = read_manifest(store.folder(name) / str(number), name)
            if manifest.get("job") == job:
                return _outcome(f"{name}@{number}", manifest)
    raise NotFound(f"Job {job} has published nothing.")


def _live(store: Store, name: str) -> _Live:
    number = None
    try:
        number = store.state(name)["aliases"].get(LIVE)
        return _Live(number, store.load(f"{name}@{number}") if number else None, [])
    except (Damaged, NotFound) as error:
        return _Live(number, None, [result("live", False, f"It could not be compared with the live version: {error}")])


def _rolled_back_parent(store: Store, name: str, manifest: Manifest, live_number: int | None) -> list[CheckResult]:
    """A run that continues a rejected version would bring that version back."""
    if live_number and (parent := manifest.get("parent")):
        parent_name, number = store.resolve(parent)
        if parent_name == name and number > live_number and store.load(parent).manifest["went_live"]:
            return [result("rollback", False, f"It continues from {parent}, which has been rolled back.")]
    return []


def _outcome(ref: str, manifest: Manifest) -> Published:
    faults = [check["detail"] for check in manifest["gate"]["checks"] if not check["passed"]]
    notes = [manifest["refresh_vectors"]] if "refresh_vectors" in manifest else []
    if (fitness := manifest.get("fitness")) and not faults:
        is_gated = any(check.get("safeguard") for check in manifest["gate"]["checks"])
        if fitness["verdict"] in ("shuffled", "untrained") or (fitness["verdict"] == "unjudged" and is_gated):
            notes.insert(0, describe(fitness))
    if "rows" in manifest.get("corpus", {}):
        notes.append(describe_reading(manifest["corpus"]))
    if "holdout" in manifest:
        notes.append(describe_next_item(manifest["holdout"]))
    elif "counts_blend" in manifest:
        notes.append("The log has too few sessions to hold any out, so it has no hit rate.")
    if "counts_blend" in manifest and "blend" not in manifest and "architecture" in manifest["picked"]:
        notes.append(
            "It is a skip-gram model. To recommend the next item, `architecture: session` usually does better."
        )
    if "index" in manifest:
        notes.append(describe_index(manifest["index"]))
    name, number = ref.split("@")
    if manifest["went_live"]:
        sentences = [f"{ref} is live.", *(["`promote: always` waived the gate.", *faults] if faults else []), *notes]
    else:
        how = f'To make it live: `wordkin promote {ref}`, or PUT /models/{name}/aliases/live {{"version": {number}}}'
        sentences = [f"{ref} is stored, but not live.", *faults, *notes, how]
    return Published(
        model=ref,
        live=manifest["went_live"],
        message=" ".join(sentences),
        corpus=manifest.get("corpus"),
        holdout=manifest.get("holdout"),
        loss=manifest.get("loss", []),
    )
