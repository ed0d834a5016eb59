"""Skip-gram and CBOW."""

from wordkin.arrays import Array
from wordkin.errors import BadInput
from wordkin.manifest import Manifest
from wordkin.search.rankers import ContextRanker
from wordkin_trainer.corpus.followers import log_arrays
from wordkin_trainer.corpus.prepare import is_log
from wordkin_trainer.model.arrays import word2vec_arrays
from wordkin_trainer.sampling.windows import WindowSampler
from wordkin_trainer.setup import Setup
from wordkin_trainer.tuning.blend import usual_blend
from wordkin_trainer.tuning.holdout import hold_out
from wordkin_trainer.tuning.report import report_with_baselines


def train_word2vec(setup: Setup) -> tuple[dict[str, Array], Manifest]:
    corpus, vocabulary = setup.corpus, setup.corpus.vocabulary
    loop = setup.loop()
    if is_log(corpus.config) and "report" not in loop.history.findings:
        loop.history.findings["report"] = _probe(setup)
    sampler = setup.sampler(WindowSampler, vocabulary)
    loop.train(sampler)
    if not any(loop.history.losses):
        raise BadInput(
            f"No pair of words was left to train on, with sample {sampler.hyper.sample:g}. Raise it, or set 0."
        )
    centred = corpus.config.objective == "negative" and not is_log(corpus.config)
    arrays = word2vec_arrays(loop.weights, vocabulary, sampler.context_bias(), setup.parent, centred=centred)
    if is_log(corpus.config):
        arrays |= log_arrays(corpus.tokens, vocabulary, setup.parent, ordered=True)
    return arrays, loop.facts | loop.history.findings.get("report", Manifest())


def _probe(setup: Setup) -> Manifest:
    """Trains a second model without the held-out events, only to report on them."""
    corpus = setup.corpus
    if not (holdout := hold_out(corpus.tokens, corpus.facts["tokens"])):
        return Manifest(counts_blend=usual_blend(ordered=True, with_vectors=False))
    with holdout.hidden(corpus.tokens, corpus.vocabulary) as vocabulary:
        loop, sampler = setup.loop("probe"), setup.sampler(WindowSampler, vocabulary)
        loop.train(sampler)
        arrays = word2vec_arrays(loop.weights, vocabulary, sampler.context_bias(), setup.parent)
        arrays |= log_arrays(corpus.tokens, vocabulary, setup.parent, ordered=True)
    return report_with_baselines(ContextRanker(arrays), arrays, holdout, ordered=True)
