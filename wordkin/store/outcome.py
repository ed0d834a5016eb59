"""What a user is told of a version that has just been published."""

import warnings
from collections.abc import Iterator, Sequence

from typing_extensions import TypedDict

from wordkin.errors import IN_PYTHON, Advice, NotFound, worded
from wordkin.manifest import (
    TIES_IN_DOUBT,
    CorpusFacts,
    CustomerScores,
    HoldoutScores,
    IndexFacts,
    Manifest,
    Note,
    describe_reading,
    is_ruined,
)
from wordkin.store.registry import Store
from wordkin.store.safeguards import describe

_CAUTIONS = {
    "refresh_vectors",
    "ruined",
    "keys_differ",
    "left_out",
    "outsized_session",
    "outsized_item",
    "outsized_customer",
}  # the notes that a Python program is warned of


class Outcome(TypedDict):
    """`message` says whether the version went live, and then has each of the `notes`."""

    model: str
    live: bool
    message: str
    notes: list[Note]
    advice: Advice | None


class Published(Outcome):
    corpus: CorpusFacts | None
    holdout: HoldoutScores | None
    loss: list[float]


def outcome(ref: str, manifest: Manifest, further: Sequence[Note] = ()) -> Published:
    notes, is_live = [*_notes(manifest), *further], manifest["went_live"]
    return Published(
        model=ref,
        live=is_live,
        message=_message(ref, is_live, notes),
        notes=notes,
        advice=None if is_live else Advice(action="promote", model=ref),
        corpus=manifest.get("corpus"),
        holdout=manifest.get("holdout"),
        loss=manifest.get("loss", []),
    )


def _message(ref: str, is_live: bool, notes: list[Note]) -> str:
    return " ".join(
        [f"{ref} is live." if is_live else f"{ref} is stored, but not live.", *(n["message"] for n in notes)]
    )


def outcome_of(store: Store, name: str, job: str) -> Published:
    """What a job published. With this, one that was killed just after publishing doesn't publish again."""
    for number, manifest in store.manifests(name):
        if manifest.get("job") == job:
            return outcome(f"{name}@{number}", manifest)
    raise NotFound(f"Job {job} has published nothing.")


def warn_of(published: Outcome, promote: str) -> None:
    """Of a version that the gate held, or that went live with a caution."""
    has_caution = any(note["code"] in _CAUTIONS for note in published["notes"])
    if has_caution if published["live"] else promote == "auto":
        message = _message(published["model"], published["live"], published["notes"])
        warnings.warn(worded(message, published["advice"], IN_PYTHON), stacklevel=3)


def _notes(manifest: Manifest) -> Iterator[Note]:
    checks = manifest["gate"]["checks"]
    faults = [Note(code="failed_check", message=check["detail"]) for check in checks if not check["passed"]]
    if faults and manifest["went_live"]:
        yield Note(code="gate_waived", message="`promote: always` waived the gate.")
    yield from faults
    if (fitness := manifest.get("fitness")) and not faults:
        if is_ruined(manifest):
            yield Note(code="ruined", message=describe(fitness))
        elif fitness["verdict"] == "unjudged" and any(check.get("safeguard") for check in checks):
            yield Note(code="unjudged", message=describe(fitness))
    if "refresh_vectors" in manifest:
        yield Note(code="refresh_vectors", message=manifest["refresh_vectors"])
    if (corpus := manifest.get("corpus")) and "rows" in corpus:
        yield Note(code="left_out" if corpus.get("left_out") else "read", message=describe_reading(corpus))
    if "holdout" in manifest:
        yield Note(code="holdout", message=describe_next_item(manifest["holdout"]))
        if customers := manifest["holdout"].get("customers"):
            yield Note(code="customers", message=_describe_customers(customers, manifest["holdout"]["k"]))
    elif "counts_blend" in manifest:
        yield Note(code="no_holdout", message="The log has too few sessions to hold any out, so it has no hit rate.")
    for check in checks:
        if check.get("safeguard") and check["name"] in ("match", "margin") and check["passed"]:
            yield Note(code=check["name"], message=check["detail"])
    if "blend" in manifest and "ordered" in manifest["picked"]:
        yield Note(
            code="ordered", message=_describe_order(manifest["blend"]["ordered"], manifest["corpus"].get("tied"))
        )
    if days := manifest.get("active_days"):
        yield Note(code="active_days", message=f"Items with no event in the log's last {days} days are retired.")
    if "counts_blend" in manifest and "blend" not in manifest and "architecture" in manifest["picked"]:
        message = "It is a skip-gram model. To recommend the next item, `architecture: session` usually does better."
        yield Note(code="skipgram_on_log", message=message)
    if "index" in manifest:
        yield Note(code="index", message=describe_index(manifest["index"]))


def describe_next_item(scores: HoldoutScores) -> str:
    if not scores["cases"] and (repeating := scores.get("with_repeats")):
        return f"Every held-out event repeats an item of its session. With repeats, its hit rate is {repeating['hit_rate']:.1%}."
    names = {"popular": "popularity", "counts": "plain counts"}
    baselines = {names[name]: baseline["hit_rate"] for name, baseline in scores["baselines"].items()}
    against = " and ".join(f"{rate:.1%} for {name}" for name, rate in baselines.items())
    sentence = f"On {scores['cases']:,} held-out events, the next item was in its top {scores['k']} "
    sentence += f"{scores['hit_rate']:.1%} of the time, against {against}."
    winners = [name for name, rate in baselines.items() if rate > scores["hit_rate"]]
    if winners:
        sentence += f" It loses to {' and to '.join(winners)}."
    if (repeating := scores.get("with_repeats")) and repeating["cases"] > scores["cases"]:
        sentence += f" With repeats, as papers count, that is {repeating['hit_rate']:.1%} of {repeating['cases']:,}."
    return sentence


def _describe_customers(scores: CustomerScores, k: int) -> str:
    cart, later = scores["cart"], scores["next_session"]
    return (
        f"With a customer's history its hit rate was {cart['score']:.1%}, against {cart['own_frequent']:.1%} for their own "
        f"most frequent items. Their next session had {later['score']:.1%} of its top {k}, against {later['own_frequent']:.1%}."
    )


def _describe_order(ordered: bool, tied: float | None) -> str:
    sentence = "Each session was taken as " + (
        "a sequence (`ordered: true`)" if ordered else "a basket (`ordered: false`)"
    )
    if tied is None:
        return f"{sentence}, in the order of its rows."
    if TIES_IN_DOUBT[0] < tied < TIES_IN_DOUBT[1]:
        return f"{sentence}. Both were tried, as {tied:.0%} of the events have the time of the one before them."
    return f"{sentence}, as {tied:.0%} of the events have the time of the one before them."


def describe_index(facts: IndexFacts) -> str:
    if facts["probes"] > facts["clusters"] // 2:
        return "It is too small or too even for its approximate index to help, so its searches stay exact."
    return f"Its approximate index finds {facts['recall']:.1%} of the top 10, in {facts['probes']:,} of {facts['clusters']:,} clusters."
