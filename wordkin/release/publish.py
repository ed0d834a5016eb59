"""From finished matrices to a version: align, build the search data, judge, write, and go live."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from wordkin import __version__
from wordkin.arrays import Array
from wordkin.errors import Damaged, NotFound
from wordkin.launch import Published
from wordkin.model import Model
from wordkin.release.align import align
from wordkin.release.gate import judge
from wordkin.search import codes
from wordkin.store import keys
from wordkin.store.catalog import Store
from wordkin.store.changes import add_version, publishing
from wordkin.store.manifest import FORMAT, GateReport, Manifest
from wordkin.store.refs import LIVE
from wordkin.store.version import map_array, read_manifest

if TYPE_CHECKING:  # an import never needs pydantic
    from wordkin.config import Check, Promotion


def publish(
    store: Store,
    name: str,
    words: Sequence[str],
    given: Mapping[str, Array | Path],
    facts: Manifest,
    promote: "Promotion" = "auto",
    checks: Sequence["Check"] = (),
    rotate: bool = False,
) -> Published:
    """A path in `given` is of a `.npy` file, which the version takes over."""
    arrays = {part: map_array(array) if isinstance(array, Path) else array for part, array in given.items()}
    with publishing(store, name):
        if job := facts.get("job"):
            with suppress(NotFound):
                return outcome_of(store, name, job)
        live, unreadable = _live(store, name)
        manifest = Manifest(format=FORMAT, wordkin=__version__, created=datetime.now(UTC).isoformat(timespec="seconds"))
        manifest |= Manifest(words=len(words), dim=arrays["vectors"].shape[1]) | facts
        if rotate:
            manifest["alignment"] = align(words, arrays, live)
        search = keys.pack("words", words) | codes.build(arrays["vectors"])
        manifest["gate"] = gate = judge(Model(f"{name}@new", manifest, arrays | search), live, checks)
        if unreadable:
            _fail(gate, unreadable)
        manifest["went_live"] = promote == "always" or (promote == "auto" and gate["passed"])
        return _outcome(f"{name}@{add_version(store, name, manifest, {**given, **search})}", manifest)


def outcome_of(store: Store, name: str, job: str) -> Published:
    """What a job published. With this, one that was killed just after publishing doesn't publish again."""
    for number in reversed(store.versions(name)):
        with suppress(Damaged):
            manifest = read_manifest(store.folder(name) / str(number), name)
            if manifest.get("job") == job:
                return _outcome(f"{name}@{number}", manifest)
    raise NotFound(f"Job {job} has published nothing.")


def _live(store: Store, name: str) -> tuple[Model | None, str | None]:
    if LIVE not in store.state(name)["aliases"]:
        return None, None
    try:
        return store.load(name), None
    except (Damaged, NotFound) as error:
        return None, str(error)


def _fail(gate: GateReport, cause: str) -> None:
    detail = f"It could not be compared with the live version: {cause}"
    gate["checks"].append(
        {"name": "live", "score": None, "live_score": None, "coverage": 0, "passed": False, "detail": detail}
    )
    gate["passed"] = False


def _outcome(ref: str, manifest: Manifest) -> Published:
    faults = [check["detail"] for check in manifest["gate"]["checks"] if not check["passed"]]
    name, number = ref.split("@")
    if manifest["went_live"]:
        message = " ".join([f"{ref} is live.", *(["`promote: always` waived the gate.", *faults] if faults else [])])
    else:
        how = f'To make it live: `wordkin promote {ref}`, or PUT /models/{name}/aliases/live {{"version": {number}}}'
        message = " ".join([f"{ref} is stored, but not live.", *faults, how])
    return Published(model=ref, live=manifest["went_live"], message=message, loss=manifest.get("loss", []))
