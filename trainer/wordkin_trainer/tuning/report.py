"""What a model that has not seen the held-out events makes of them."""

from collections.abc import Mapping

from wordkin.arrays import Array
from wordkin.evaluation.next_item import score_rankers
from wordkin.manifest import Manifest
from wordkin.search.blend import BlendRanker
from wordkin.search.rankers import PopularRanker, Ranker
from wordkin_trainer.tuning.blend import fit_blend, usual_blend
from wordkin_trainer.tuning.holdout import Holdout

K = 10  # as `recommend` gives by default


def report_with_baselines(model: Ranker, arrays: Mapping[str, Array], holdout: Holdout, *, ordered: bool) -> Manifest:
    """The counts get the same tuning as a session model does."""
    blend = fit_blend(arrays, holdout.tuning, usual_blend(ordered=ordered, with_vectors=False))
    popularity = PopularRanker(arrays["counts"])
    baselines = {"popular": popularity, "counts": BlendRanker(arrays, blend)}
    scores = score_rankers(model, baselines, popularity, [holdout.report], k=K, items=len(arrays["counts"]))
    return Manifest(counts_blend=blend, holdout=scores)
