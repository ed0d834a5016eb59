"""One run, from its request to a published version."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import cast

from wordkin.about import __version__
from wordkin.config import WORD2VEC_OPTIONS, TrainConfig
from wordkin.errors import Damaged, NotFound
from wordkin.manifest import Manifest, TokenizerSettings
from wordkin.store.publish import Published, publish
from wordkin.store.registry import Store
from wordkin.store.run_request import Request, read_request
from wordkin.store.trainer_process import Progress
from wordkin.store.workspace import work_folder
from wordkin.system.processes import yield_to_serving
from wordkin.version import Version
from wordkin_trainer.architectures.session import train_session_model
from wordkin_trainer.architectures.word2vec import train_word2vec
from wordkin_trainer.checkpoint import Checkpoint
from wordkin_trainer.corpus.defaults import pick_architecture
from wordkin_trainer.corpus.pairs import sample_pairs
from wordkin_trainer.corpus.prepare import PreparedCorpus, prepare
from wordkin_trainer.distributed.group import SINGLE_PROCESS, ProcessGroup
from wordkin_trainer.engines.choice import choose_engine
from wordkin_trainer.meter import Report
from wordkin_trainer.setup import Setup, objective_of


def run(store: Store, workspace: Path, report: Report) -> Published:
    request = read_request(workspace)
    if request["job"]:
        yield_to_serving()
    asked = TrainConfig.parse(request["options"])
    group = _process_group(request, asked)
    picked = [] if asked.architecture else ["architecture"]
    if picked:  # by the first rank, whose store is the one that is published to
        own = pick_architecture(asked, _live(store, request["model"]) if asked.session_column else None)
        asked = asked.model_copy(update={"architecture": group.gather_bytes(own.encode())[0].decode()})
    engine_type = choose_engine(asked, objective_of(asked).name)
    parent = store.load(asked.continue_from, verify=True) if asked.continue_from else None

    def reading(fraction: float) -> None:
        report(Progress(stage="reading", fraction=fraction))

    reading(0)
    corpus = prepare(workspace, request["sources"], asked, parent=parent, report=reading, group=group)
    config, fingerprint = corpus.config, _fingerprint(request, corpus, parent)
    folder = workspace if request["job"] else work_folder(store, "checkpoints")
    setup = Setup(
        corpus=corpus,
        parent=parent,
        engine_type=engine_type,
        group=group,
        checkpoint=lambda name: Checkpoint(folder, fingerprint + name),
        report=report,
    )
    arrays, facts = (train_session_model if config.architecture == "session" else train_word2vec)(setup)

    report(Progress(stage="publishing", fraction=0, loss=facts["loss"]))
    outcome = None
    if group.rank == 0:
        outcome = publish(
            store,
            request["model"],
            corpus.vocabulary.words,
            arrays,
            facts | _provenance(request, corpus, parent, picked=picked, epochs=len(facts["loss"])),
            promote=config.promote,
            checks=config.checks,
            rotate=config.align,
            index=config.index,
            corpus_pairs=sample_pairs(corpus.tokens),
        )
        for checkpoint in folder.glob(f"{fingerprint}*"):
            checkpoint.unlink(missing_ok=True)
    return json.loads(group.gather_bytes(json.dumps(outcome).encode())[0])


def _live(store: Store, name: str) -> Version | None:
    with suppress(NotFound, Damaged):
        return store.load(name)
    return None


def _process_group(request: Request, config: TrainConfig) -> ProcessGroup:
    if not request["ranks"]:
        return SINGLE_PROCESS
    from wordkin_trainer.distributed.torch_group import TorchProcessGroup  # noqa: PLC0415 (torch, 1.4 s)

    return TorchProcessGroup(cuda=config.device == "cuda")


def _fingerprint(request: Request, corpus: PreparedCorpus, parent: Version | None) -> str:
    """Of everything that decides a run's weights."""
    options = corpus.config.model_dump(mode="json", exclude={"checks", "threads"})
    identity = [__version__, request["model"], corpus.facts, options, parent and parent.manifest["files"]]
    return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32]


def _provenance(
    request: Request, corpus: PreparedCorpus, parent: Version | None, *, picked: list[str], epochs: int
) -> Manifest:
    config = corpus.config
    unused = {"checks", *(WORD2VEC_OPTIONS if config.architecture == "session" else ())}
    facts = Manifest(
        tokenizer=cast(TokenizerSettings, asdict(corpus.tokenizer)),
        config=config.model_dump(mode="json", exclude=unused) | {"epochs": epochs},
        picked=sorted([*corpus.picked, *picked, *([] if config.epochs else ["epochs"])]),
        corpus=corpus.facts,
        parent=corpus.config.continue_from,
        job=request["job"],
    )
    return facts | Manifest(inherited_tokens=parent.trained_tokens) if parent else facts
