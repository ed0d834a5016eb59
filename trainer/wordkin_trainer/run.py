"""One run, from its request to a published version."""

import hashlib
import json
import math
from pathlib import Path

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
from wordkin_trainer.checkpoint import Checkpoint
from wordkin_trainer.corpus.pairs import sample_pairs
from wordkin_trainer.corpus.prepare import prepare
from wordkin_trainer.distributed.group import ALONE, Team
from wordkin_trainer.engines.choice import choose_engine
from wordkin_trainer.loop import Report, train
from wordkin_trainer.model.arrays import blend_with_parent, inherit, version_arrays
from wordkin_trainer.model.subwords import NO_SUBWORDS, find_subwords
from wordkin_trainer.model.weights import initial_weights
from wordkin_trainer.sampling.sampler import Lessons, Settings


def run(store: Store, workspace: Path, report: Report) -> Published:
    request = read_request(workspace)
    if request["job"]:
        yield_to_serving()
    asked = TrainConfig.parse(request["options"])
    kind, team = choose_engine(asked), _team(request, asked)
    parent = store.load(asked.continue_from, verify=True) if asked.continue_from else None
    report(Progress(stage="reading", fraction=0))
    tokens, vocabulary, tokenizer, corpus, config, picked = prepare(
        workspace,
        request["sources"],
        asked,
        parent,
        lambda done: report(Progress(stage="reading", fraction=done)),
        team,
    )

    subwords = NO_SUBWORDS
    if config.subwords:
        subwords = find_subwords(vocabulary.words, Keys("ngrams", parent.arrays).all if parent else ())
    lessons = Lessons(tokens, vocabulary.counts, vocabulary.seen, subwords, _settings(config), team.rank)
    words, inputs = len(vocabulary.words), len(vocabulary.words) + len(subwords.ngrams)
    weights = initial_weights(inputs, words, config.dim, lessons.blocks, config.seed, lessons.settings.cbow)
    if parent:
        inherit(weights, parent, vocabulary, subwords)
    options = config.model_dump(mode="json", exclude={"checks"})
    identity = [
        __version__,
        request["model"],
        corpus,
        {**options, "threads": None},
        parent and parent.manifest["files"],
    ]
    folder = workspace if request["job"] else work_folder(store, "checkpoints")
    checkpoint = Checkpoint(folder, hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32])
    facts = train(kind, weights, lessons, checkpoint, team, team.threads(config.threads), report)

    report(Progress(stage="publishing", fraction=0, loss=facts["loss"]))
    outcome = None
    if team.rank == 0:
        reading = TokenizerSettings(name=tokenizer.name, lowercase=tokenizer.lowercase, phrases=tokenizer.phrases)
        facts |= Manifest(tokenizer=reading, config=options, picked=picked, corpus=corpus)
        facts |= Manifest(parent=config.continue_from, job=request["job"])
        untrained = math.log(words) if config.objective == "softmax" else math.log(2) * (1 + config.negatives)
        facts["untrained_loss"] = round(untrained, 6)
        arrays = version_arrays(weights, vocabulary, subwords, lessons)
        if parent:
            blend_with_parent(arrays, parent, vocabulary, subwords)
            facts["inherited_tokens"] = parent.trained_tokens
        outcome = publish(
            store,
            request["model"],
            vocabulary.words,
            arrays,
            facts,
            promote=config.promote,
            checks=config.checks,
            rotate=config.align,
            corpus_pairs=sample_pairs(tokens),
        )
        checkpoint.remove()
    return json.loads(team.gather_bytes(json.dumps(outcome).encode())[0])


def _team(request: Request, config: TrainConfig) -> Team:
    if not request["ranks"]:
        return ALONE
    from wordkin_trainer.distributed.torch_group import Ranks

    return Ranks(config.device == "cuda")


def _settings(config: TrainConfig) -> Settings:
    settings = Settings(**config.model_dump(include=set(Settings._fields)), cbow=config.architecture == "cbow")
    return settings._replace(negatives=0) if config.objective == "softmax" else settings
