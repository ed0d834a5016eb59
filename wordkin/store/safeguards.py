"""The checks that every new version must pass against the live one, with no test set given."""

from collections.abc import Iterator

import numpy as np

from wordkin.arrays import Ints
from wordkin.evaluation.compare import agreement
from wordkin.manifest import CheckResult, Fitness, is_ruined, safeguard_result
from wordkin.queries.lexicon import Lexicon
from wordkin.store.log_safeguards import freshness, hit_rate_safeguards
from wordkin.version import Version

_TRIAL_TOKENS = 10_000
_TRIAL_WORDS = 100  # of an import, whose corpus is unknown
_FREQUENT = 1000  # words
_UNRELATED = 0.1  # of those, which ids and words may share by chance
_LEAST_SIZE = 1 / 3  # of the live version's tokens: room for a quiet week, and none for an export that was cut short
_LEAST_WORDS = 0.8  # of the live version's, where either is an import. A tenth of a shop's log still has three quarters of its items.
_LEAST_STRUCTURE = 0.5  # of the live version's, where the two corpora are of like size
_PROBES, _NEIGHBORS = 250, 10


def safeguards(new: Version, live: Version) -> Iterator[CheckResult]:
    """A trial needs no protection, but for a hit rate that it has shown. Nor does a ruined version, from a sound one."""
    if is_ruined(live.manifest) and new.manifest.get("fitness", {}).get("verdict") == "sound":
        return
    yield from hit_rate_safeguards(new, live)
    is_trial, period, before = _is_trial(live, new), new.manifest.get("period"), live.manifest.get("period")
    if period and before and not (is_trial and new.trained_tokens > live.trained_tokens):
        yield freshness(period, before, live)
    if is_trial:
        return
    yield _vocabulary(new, live)
    yield _dim(new, live)
    yield _size(new, live)
    if is_ruined(live.manifest):
        return
    if new.is_imported:
        yield _neighbors(new, live)
    elif fitness := new.manifest.get("fitness"):
        yield _corpus(new, live)
        yield _learning(fitness, live)


def _is_trial(live: Version, new: Version) -> bool:
    if live.is_imported:
        return len(live) < _TRIAL_WORDS and len(new) >= 10 * len(live)
    return live.trained_tokens < _TRIAL_TOKENS


def _frequent(version: Version) -> list[str]:
    return version.vocabulary.at(range(min(_FREQUENT, len(version))))


def _vocabulary(new: Version, live: Version) -> CheckResult:
    frequent = _frequent(live)
    kept = sum(row is not None for row in Lexicon(new).rows(frequent))
    share, detail = kept / len(frequent), f"It has {kept:,} of the {len(frequent):,} most frequent words of {live.ref}"
    detail += ", and needs half." if share < 0.5 else "."
    if share < _UNRELATED:
        detail += " If it is a model of something else, give it another name."
    return safeguard_result("vocabulary", share >= 0.5, detail, share, 1) | {"coverage": share}


def _dim(new: Version, live: Version) -> CheckResult:
    detail = f"It has dim {new.dim}, and {live.ref} has {live.dim}"
    detail += "." if new.dim == live.dim else ", so programs that hold or expect its vectors would break."
    return safeguard_result("dim", new.dim == live.dim, detail)


def _size(new: Version, live: Version) -> CheckResult:
    if live.is_imported or new.is_imported:
        share, least = len(new) / len(live), _LEAST_WORDS
        detail = f"It has {len(new):,} words, and {live.ref} has {len(live):,}"
    else:
        share, least = new.trained_tokens / live.trained_tokens, _LEAST_SIZE
        detail = f"It learnt from {new.trained_tokens:,} tokens, and {live.ref} from {live.trained_tokens:,}"
    source = "file" if new.is_imported else "corpus"
    detail += "." if share >= least else f". That is under {least:.0%}, so part of the {source} may be missing."
    return safeguard_result("size", share >= least, detail, round(share, 4), 1)


def describe(fitness: Fitness) -> str:
    """What the verdict means."""
    return {
        "sound": f"It tells words that occur together from others {fitness['score']:.0%} of the time, and chance is 50%.",
        "unjudged": f"Its corpus has too few pairs of words ({fitness['pairs']:,}) to judge what it learnt.",
        "shuffled": "Words that stand together in its corpus are no more related than chance, as if they were shuffled.",
        "untrained": f"It has learnt little: it tells words that occur together from others {fitness['score']:.0%} of "
        "the time, and chance is 50%. Raise epochs or learning_rate.",
    }[fitness["verdict"]]


def _corpus(new: Version, live: Version) -> CheckResult:
    fitness, before = new.manifest["fitness"], live.manifest.get("fitness")
    scores = fitness["structure"], before["structure"] if before else None
    if fitness["verdict"] == "shuffled":
        return safeguard_result("corpus", False, describe(fitness), *scores)
    # The measure grows with the sample and falls with the range of subjects, so only like sizes compare.
    if (
        before
        and before["verdict"] == fitness["verdict"] == "sound"
        and not new.manifest.get("parent")
        and new.manifest["config"].get("ordered") is not False  # a basket is shuffled on purpose
        and 0.8 < new.manifest["corpus"]["tokens"] / live.manifest["corpus"]["tokens"] < 1.25
        and fitness["structure"] < _LEAST_STRUCTURE * before["structure"]
    ):
        detail = f"Words that stand together in its corpus are under half as related as in that of {live.ref}"
        return safeguard_result("corpus", False, f"{detail}, as if they were partly shuffled.", *scores)
    return safeguard_result("corpus", True, "Nothing shows that its corpus is shuffled.", *scores)


def _learning(fitness: Fitness, live: Version) -> CheckResult:
    detail = "There was nothing to learn." if fitness["verdict"] == "shuffled" else describe(fitness)
    if fitness["verdict"] == "untrained" and fitness["live_score"] is not None:
        detail += f" On the same words, {live.ref} scores {fitness['live_score']:.0%}."
    return safeguard_result(
        "learning", fitness["verdict"] != "untrained", detail, fitness["score"], fitness["live_score"]
    )


def _neighbors(new: Version, live: Version) -> CheckResult:
    """An import has no corpus, so it is judged by its neighbours among the live version's frequent words."""
    found = Lexicon(new).rows(_frequent(live))
    shared = np.array([(old, row) for old, row in enumerate(found) if row is not None], int).reshape(-1, 2)
    k = min(_NEIGHBORS, len(shared) // 5)
    both = agreement(_nearest(live, shared[:, 0], k), _nearest(new, shared[:, 1], k)) if k else None
    if not (both and both.can_be_judged):
        return safeguard_result(
            "neighbors", True, f"It shares too few words with {live.ref} to compare their neighbours."
        )
    detail = f"Its words keep {both.kept:.0%} of the neighbours that they have in {live.ref}"
    detail += "." if both.beats_chance else f", which is no better than chance ({both.chance:.0%})."
    return safeguard_result("neighbors", both.beats_chance, detail, round(both.kept, 4), 1)


def _nearest(model: Version, rows: Ints, k: int) -> Ints:
    """For a sample of `rows`, the places in `rows` of their neighbours."""
    units, probes = model.unit_vectors(rows).astype(np.float32), np.arange(0, len(rows), -(-len(rows) // _PROBES))
    cosines = units[probes] @ units.T
    cosines[np.arange(len(probes)), probes] = -np.inf
    return np.argpartition(-cosines, k, axis=1)[:, :k]
