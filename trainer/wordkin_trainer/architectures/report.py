"""What the held-out events show of a model that has not seen them: its scores, and its match against the live version."""

from collections.abc import Mapping

import numpy as np

from wordkin.arrays import Array
from wordkin.evaluation.next_item import Cases, Contestant, Episode, score_episodes
from wordkin.manifest import HoldoutScores, Manifest, Match
from wordkin.queries.view import View
from wordkin.search.blend import BlendRanker
from wordkin.search.rankers import PopularRanker, Ranker
from wordkin.search.row_filter import RowFilter
from wordkin.version import Version
from wordkin_trainer.architectures.blend_fit import fit_blend, usual_blend
from wordkin_trainer.architectures.holdout import Holdout, K
from wordkin_trainer.corpus.prepare import PreparedCorpus

_ACTIVE_DAYS = 30, 60, 90, 180, 365
_MOST_REVIVED = 0.02  # of the held-out events, whose items were retired. "Similar items" would miss those too.
_DEPTH = 5 * K  # of a list, from which retired items are taken out


def report(
    ranker: Ranker,
    arrays: Mapping[str, Array],
    holdout: Holdout,
    corpus: PreparedCorpus,
    *,
    parent: Version | None,
    live: Version | None,
) -> Manifest:
    """The counts get the same tuning as a session model does."""
    tuning, facts = Cases.of(holdout.tuning), Manifest()
    model = Contestant(ranker, PopularRanker(arrays["counts"]), RowFilter(len(arrays["counts"])))
    if "idle_days" in arrays:
        inherited = parent.manifest.get("active_days") if parent else None
        if days := inherited or _pick_active_days(model, arrays["idle_days"], tuning.served(repeats=False)):
            facts["active_days"] = days
            model = model._replace(active=model.rows.without(arrays["idle_days"] > days))
    start = usual_blend(ordered=corpus.config.ordered is not False, with_vectors=False)
    facts["counts_blend"] = fit_blend(arrays, tuning, start)
    baselines = {"popular": model.popularity, "counts": BlendRanker(arrays, facts["counts_blend"])}
    has_customers = corpus.timeline.customers is not None
    facts["holdout"] = HoldoutScores(
        **score_episodes(model, baselines, holdout.report, k=K, repeats=False, with_customers=has_customers),
        with_repeats=score_episodes(model, baselines, holdout.report, k=K, repeats=True),
    )
    if live and (match := _play(model, live, holdout, corpus)):
        facts["match"] = match
    return facts


def _pick_active_days(model: Contestant, idle_days: Array, cases: Cases) -> int | None:
    """The fewest that lose no hits. None where no item is that idle, or where every choice loses some."""
    if idle_days.max() <= _ACTIVE_DAYS[0] or not len(cases.targets):
        return None
    lists = model.lists(cases.prefixes, _DEPTH, repeats=False)
    is_target, idle = lists == cases.targets[:, None], idle_days[np.maximum(lists, 0)]
    for days in _ACTIVE_DAYS:
        is_shown = (idle <= days) & (np.cumsum(idle <= days, 1) <= K)
        revived = np.count_nonzero(idle_days[cases.targets[cases.targets >= 0]] > days) / len(cases.targets)
        if revived <= _MOST_REVIVED and (is_target & is_shown).sum() >= is_target[:, :K].sum():
            return days if idle_days.max() > days else None
    return None


def _play(model: Contestant, live: Version, holdout: Holdout, corpus: PreparedCorpus) -> Match | None:
    """On the held-out events that are later than the live version's log, so that neither has seen them."""
    seconds, period = corpus.timeline.seconds, live.manifest.get("period")
    if seconds is None or not period:
        return None
    episodes = []
    for episode, end in zip(holdout.episodes, holdout.ends, strict=True):
        is_later = seconds[end - len(episode.rows) : end] > period["end"]
        if corpus.config.ordered is not False or is_later.all():  # a basket's items have been parted from their times
            episodes.append(Episode(episode.rows, min(episode.predicted, int(is_later.sum()))))
    cases = Cases.of(episodes).served(repeats=False)
    if not len(cases.targets):
        return None
    view, words = View.of(live), corpus.vocabulary.words
    rows = list({row for episode in episodes for row in episode.rows})
    found = view.lexicon.rows([words[row] if row >= 0 else holdout.rare_keys[-1 - row] for row in rows])
    theirs = {row: -1 - at if other is None else other for at, (row, other) in enumerate(zip(rows, found, strict=True))}
    as_live = Cases.of([Episode([theirs[row] for row in episode.rows], episode.predicted) for episode in episodes])
    hits, live_hits = model.hits(cases, K), Contestant.of(view).hits(as_live.subset(~Cases.of(episodes).is_repeat), K)
    lead = hits.astype(float) - live_hits
    by_session = np.bincount(cases.episodes, lead - lead.mean())  # the events of one session rise and fall together
    return Match(
        against=live.ref,
        cases=len(hits),
        hit_rate=round(float(hits.mean()), 4),
        live_hit_rate=round(float(live_hits.mean()), 4),
        standard_error=round(float(np.sqrt(by_session @ by_session)) / len(hits), 4),
    )
