"""The session model, which tunes itself.

It trains in cycles, in each of which the rate falls to zero. Each cycle doubles the epochs so far, until the held-out
cases gain little. The blend is then fitted, and one last cycle takes in the held-out events too.
"""

from collections.abc import Mapping

import numpy as np

from wordkin.arrays import Array
from wordkin.evaluation.next_item import Cases
from wordkin.manifest import Blend, Manifest
from wordkin.search import codes
from wordkin.search.blend import BlendRanker
from wordkin.search.row_filter import RowFilter
from wordkin_trainer.corpus.followers import log_arrays
from wordkin_trainer.loop import TrainingLoop
from wordkin_trainer.model.arrays import session_arrays
from wordkin_trainer.sampling.sessions import SessionSampler
from wordkin_trainer.setup import Setup
from wordkin_trainer.tuning.blend import fit_blend, usual_blend
from wordkin_trainer.tuning.holdout import Holdout, hold_out
from wordkin_trainer.tuning.report import report_with_baselines

_FIRST_CYCLE_EVENTS = 100_000  # over its epochs, for a small log
_SHORTEST_CYCLE, _LONGEST_FIRST_CYCLE, _MOST_CYCLES = 2, 30, 5
_WORTHWHILE = 1.03  # a cycle's gain on the held-out cases, for another to be worth as long again
_DEPTH = 50  # ranks that count towards that gain; the deeper, the less noisy


def train_session_model(setup: Setup) -> tuple[dict[str, Array], Manifest]:
    corpus, loop, ordered = setup.corpus, setup.loop(), bool(setup.corpus.config.ordered)
    findings = loop.history.findings
    if "facts" not in findings:
        holdout = hold_out(corpus.tokens, corpus.facts["tokens"]) if corpus.config.epochs != 1 else None
        findings["facts"] = _tune(setup, loop, holdout) if holdout else _untuned(setup)
        findings["tuned_epochs"] = len(loop.history.losses)
    tuned = findings["tuned_epochs"]
    epochs = corpus.config.epochs or (tuned + max(_SHORTEST_CYCLE, tuned // 2) if tuned else 3 * _first_cycle(setup))
    loop.train(setup.sampler(SessionSampler, corpus.vocabulary, epochs), first_epoch=tuned)
    arrays = session_arrays(loop.weights, corpus.vocabulary, setup.parent)
    arrays |= log_arrays(corpus.tokens, corpus.vocabulary, setup.parent, ordered=ordered)
    return arrays, loop.facts | findings["facts"]


def _first_cycle(setup: Setup) -> int:
    return int(np.clip(_FIRST_CYCLE_EVENTS // setup.corpus.facts["tokens"], _SHORTEST_CYCLE, _LONGEST_FIRST_CYCLE))


def _untuned(setup: Setup) -> Manifest:
    """The parent's blend, or the usual one."""
    ordered = bool(setup.corpus.config.ordered)
    blend = usual_blend(ordered=ordered, with_vectors=True)
    if setup.parent and setup.parent.manifest["blend"]["ordered"] == ordered:
        blend = setup.parent.manifest["blend"]
    return Manifest(blend=blend, counts_blend=usual_blend(ordered=ordered, with_vectors=False))


def _tune(setup: Setup, loop: TrainingLoop, holdout: Holdout) -> Manifest:
    corpus, start, gains = setup.corpus, _untuned(setup)["blend"], loop.history.findings.setdefault("gains", [])
    asked = corpus.config.epochs  # of which the last third take in the held-out events
    ends = [asked - max(1, asked // 3)] if asked else [_first_cycle(setup) << cycle for cycle in range(_MOST_CYCLES)]
    with holdout.hidden(corpus.tokens, corpus.vocabulary) as vocabulary:
        counted = log_arrays(corpus.tokens, vocabulary, setup.parent, ordered=start["ordered"])
        for cycle in range(len(gains), len(ends)):
            loop.train(
                setup.sampler(SessionSampler, vocabulary, ends[cycle]), first_epoch=ends[cycle - 1] if cycle else 0
            )
            arrays = {}  # the last cycle's go first, as they are large
            arrays = counted | session_arrays(loop.weights, vocabulary, setup.parent)
            arrays |= codes.build(arrays["vectors"])
            gains.append(_gain(arrays, holdout.tuning, start))
            if cycle and gains[-1] <= _WORTHWHILE * gains[-2]:
                break
    blend = fit_blend(arrays, holdout.tuning, start)
    return Manifest(blend=blend) | report_with_baselines(
        BlendRanker(arrays, blend), arrays, holdout, ordered=start["ordered"]
    )


def _gain(arrays: Mapping[str, Array], cases: Cases, blend: Blend) -> float:
    """The discounted gain of the vectors' own ranking, with no counts and no repeats to hide how they are doing."""
    if not len(cases.targets):
        return 0
    ranker = BlendRanker(arrays, blend)
    lists = ranker.scan(cases.prefixes, min(_DEPTH, ranker.first_unseen), RowFilter(ranker.first_unseen))
    ranks = np.nonzero((lists == cases.targets[:, None]) & (lists >= 0))[1]
    return float((1 / np.log2(ranks + 2)).sum())
