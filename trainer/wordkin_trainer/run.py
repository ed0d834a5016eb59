"""One run, from its request to a published version."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import cast

from wordkin.about import __version__
from wordkin.config import TrainConfig
from wordkin.release.publish import Published, publish
from wordkin.runs.launch import Progress
from wordkin.runs.request import Request, read_request
from wordkin.store.registry import Store
from wordkin.store.workspace import work_folder
from wordkin.system.processes import yield_to_serving
from wordkin.versions.keys import Keys
from wordkin.versions.manifest import Manifest, TokenizerSettings
from wordkin.versions.version import Version
from wordkin_trainer.checkpoint import Checkpoint
from wordkin_trainer.corpus.pairs import sample_pairs
from wordkin_trainer.corpus.prepare import PreparedCorpus, prepare
from wordkin_trainer.distributed.group import SINGLE_PROCESS, ProcessGroup
from wordkin_trainer.engines.choice import choose_engine
from wordkin_trainer.loop import train
from wordkin_trainer.meter import Report
from wordkin_trainer.model.arrays import version_arrays
from wordkin_trainer.model.hyperparameters import Hyperparameters
from wordkin_trainer.model.layout import RowLayout
from wordkin_trainer.model.objectives import NegativeSampling, Objective, Softmax
from wordkin_trainer.model.parent import blend_with_parent, inherit
from wordkin_trainer.model.subwords import NO_SUBWORDS, find_subwords
from wordkin_trainer.model.weights import initial_weights
from wordkin_trainer.sampling.sampler import Sampler


def run(store: Store, workspace: Path, report: Report) -> Published:
    request = read_request(workspace)
    if request["job"]:
        yield_to_serving()
    asked = TrainConfig.parse(request["options"])
    engine_type, group = choose_engine(asked, _objective(asked).name), _process_group(request, asked)
    parent = store.load(asked.continue_from, verify=True) if asked.continue_from else None

    def reading(fraction: float) -> None:
        report(Progress(stage="reading", fraction=fraction))

    reading(0)
    corpus = prepare(workspace, request["sources"], asked, parent=parent, report=reading, group=group)
    config, vocabulary, layout = corpus.config, corpus.vocabulary, _layout(corpus, parent)

    sampler = Sampler(corpus.tokens, layout, _hyperparameters(config), counts=vocabulary.counts, seen=vocabulary.seen)
    weights = initial_weights(layout, config.dim, seed=config.seed, architecture=config.architecture)
    if parent:
        inherit(weights, parent, vocabulary)
    folder = workspace if request["job"] else work_folder(store, "checkpoints")
    checkpoint = Checkpoint(folder, _fingerprint(request, corpus, parent))
    threads = group.threads(config.threads)
    facts = train(engine_type, weights, sampler, threads=threads, group=group, checkpoint=checkpoint, report=report)

    report(Progress(stage="publishing", fraction=0, loss=facts["loss"]))
    outcome = None
    if group.rank == 0:
        arrays = version_arrays(weights, vocabulary.counts, sampler.context_bias())
        if parent:
            blend_with_parent(arrays, parent, vocabulary, layout)
        outcome = publish(
            store,
            request["model"],
            vocabulary.words,
            arrays,
            facts | _provenance(request, corpus, parent),
            promote=config.promote,
            checks=config.checks,
            rotate=config.align,
            corpus_pairs=sample_pairs(corpus.tokens),
        )
        checkpoint.remove()
    return json.loads(group.gather_bytes(json.dumps(outcome).encode())[0])


def _process_group(request: Request, config: TrainConfig) -> ProcessGroup:
    if not request["ranks"]:
        return SINGLE_PROCESS
    from wordkin_trainer.distributed.torch_group import TorchProcessGroup  # noqa: PLC0415 (torch, 1.4 s)

    return TorchProcessGroup(cuda=config.device == "cuda")


def _objective(config: TrainConfig) -> Objective:
    objectives = NegativeSampling(config.negatives), Softmax()
    return next(objective for objective in objectives if objective.name == config.objective)


def _hyperparameters(config: TrainConfig) -> Hyperparameters:
    plain = config.model_dump(include=set(Hyperparameters._fields) - {"objective"})
    return Hyperparameters(objective=_objective(config), **plain)


def _layout(corpus: PreparedCorpus, parent: Version | None) -> RowLayout:
    config, words, subwords = corpus.config, corpus.vocabulary.words, NO_SUBWORDS
    if config.subwords:
        subwords = find_subwords(words, inherited=Keys("ngrams", parent.arrays).all if parent else ())
    return RowLayout(words=len(words), subwords=subwords, offsets=2 * config.window if config.positional else 0)


def _fingerprint(request: Request, corpus: PreparedCorpus, parent: Version | None) -> str:
    """Of everything that decides a run's weights."""
    options = corpus.config.model_dump(mode="json", exclude={"checks", "threads"})
    identity = [__version__, request["model"], corpus.facts, options, parent and parent.manifest["files"]]
    return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32]


def _provenance(request: Request, corpus: PreparedCorpus, parent: Version | None) -> Manifest:
    facts = Manifest(
        tokenizer=cast(TokenizerSettings, asdict(corpus.tokenizer)),
        config=corpus.config.model_dump(mode="json", exclude={"checks"}),
        picked=corpus.picked,
        corpus=corpus.facts,
        parent=corpus.config.continue_from,
        job=request["job"],
    )
    return facts | Manifest(inherited_tokens=parent.trained_tokens) if parent else facts
