"""Whether a run's corpus had anything to learn, and whether the run learnt it. It needs no test set."""

import numpy as np

from wordkin.arrays import Ints
from wordkin.evaluation.cooccurrence import FEWEST_PAIRS, Score, score, structure, telling_pairs
from wordkin.manifest import Fitness, Verdict
from wordkin.queries.lexicon import Lexicon
from wordkin.version import Version

_FEWEST_FOR_SHUFFLED = 5000  # pairs; in fewer, those of a sound but sparse log may never recur
_LEAST_LIFT = 1 / 3  # of the live version's. CBOW and subwords reach well over a half of skip-gram's.
_UNMOVED_LOSS = 0.98  # of an untrained model's


def assess(new: Version, live: Version | None, pairs: Ints) -> Fitness:
    """`pairs` is a sample of the new version's corpus, as its rows."""
    order, telling = structure(pairs), telling_pairs(pairs)
    own, rival = score(new, telling), score(live, _as_rows_of(live, new, telling)) if live else None
    is_meaningful = order.is_clear or (rival is not None and rival.beats_chance)
    verdict: Verdict
    if not is_meaningful:
        verdict = "shuffled" if pairs.shape[1] >= _FEWEST_FOR_SHUFFLED else "unjudged"
    elif own.pairs < FEWEST_PAIRS:
        verdict = "unjudged"
    else:
        verdict = "sound" if _has_learnt(new, own, rival) else "untrained"
    return Fitness(
        verdict=verdict,
        pairs=pairs.shape[1],
        structure=round(order.excess, 4),
        score=round(own.wins, 4),
        live_score=round(rival.wins, 4) if rival and rival.pairs else None,
    )


def _has_learnt(new: Version, own: Score, rival: Score | None) -> bool:
    manifest = new.manifest
    if manifest["loss"][-1] > _UNMOVED_LOSS * manifest["untrained_loss"]:
        return False  # whatever it scores comes from shared n-grams
    if manifest.get("parent"):
        return True  # it stays close to its parent by design, and so may score little on text of another kind
    # A positional model groups words by their role and not by their subject, so it always scores low.
    if rival is None or manifest["config"].get("positional"):
        return own.beats_chance
    return own.beats_chance and own.lift >= _LEAST_LIFT * (rival.lift - rival.margin)


def _as_rows_of(other: Version, model: Version, pairs: Ints) -> Ints:
    rows, places = np.unique(pairs, return_inverse=True)
    found = Lexicon(other).rows(model.vocabulary.at(rows.tolist()))
    return np.array([-1 if row is None else row for row in found], int)[places]
