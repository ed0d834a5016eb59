"""One run, from its request to a published version."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import cast

from wordkin.about import __version__
from wordkin.config import TrainConfig
from wordkin.errors import Damaged, NotFound
from wordkin.manifest import Manifest, TokenizerSettings
from wordkin.store.catalogues import StoredCatalogue
from wordkin.store.outcome import Published
from wordkin.store.publish import publish
from wordkin.store.registry import Store
from wordkin.store.run_request import Request, begin_request
from wordkin.store.trainer_process import Progress
from wordkin.store.workspace import work_folder
from wordkin.system.processes import yield_to_serving
from wordkin.version import Version
from wordkin_trainer.architectures.architecture import Architecture
from wordkin_trainer.architectures.hierarchical import HierarchicalArchitecture
from wordkin_trainer.architectures.session import SessionArchitecture
from wordkin_trainer.architectures.word2vec import Word2VecArchitecture
from wordkin_trainer.checkpoint import Checkpoint
from wordkin_trainer.corpus.gate_pairs import sample_pairs
from wordkin_trainer.corpus.prepare import prepare
from wordkin_trainer.engines.engine import choose_engine
from wordkin_trainer.loop import Report, TrainingLoop
from wordkin_trainer.ranks import SINGLE_PROCESS, ProcessGroup


def run(store: Store, workspace: Path, report: Report) -> Published:
    request = begin_request(store, workspace)
    if request["job"]:
        yield_to_serving()
    asked = TrainConfig.parse(request["options"])
    group = _process_group(request, asked)
    config = asked
    if not asked.architecture:  # the first rank picks, as its store is the one that is published to
        own = _pick_architecture(asked, store, request["model"])
        config = asked.with_defaults({"architecture": group.gather_bytes(own.encode())[0].decode()})
    kind = _architecture_type(config)
    engine_type = choose_engine(kind.objective_name(config), device=config.device, reference=config.engine == "torch")
    parent = store.load(asked.continue_from, verify=True) if asked.continue_from else None

    def reading(fraction: float) -> None:
        report(Progress(stage="reading", fraction=fraction))

    reading(0)
    corpus = prepare(
        workspace, request["sources"], config, pick=kind.pick_for_reading, parent=parent, report=reading, group=group
    )
    architecture = kind(corpus, parent, group, _live(store, request["model"]) if config.is_log else None)
    architecture.require_memory()
    config, fingerprint = architecture.config, _fingerprint(request, architecture)
    folder = workspace if request["job"] else work_folder(store, "checkpoints")
    loop = TrainingLoop(
        engine_type,
        architecture.first_weights(),
        threads=group.threads(config.threads),
        group=group,
        checkpoint=Checkpoint(folder, fingerprint),
        report=report,
    )
    arrays, facts = architecture.train(loop)
    del loop  # publishing needs the memory of any weights that `arrays` has copied

    report(Progress(stage="publishing", fraction=0, loss=facts["loss"]))
    outcome = None
    if group.rank == 0:
        outcome = publish(
            store,
            request["model"],
            corpus.vocabulary.words,
            arrays,
            facts | _provenance(request, asked, architecture, epochs=len(facts["loss"])),
            promote=config.promote,
            checks=config.checks,
            rotate=config.align,
            index=config.index,
            corpus_pairs=sample_pairs(corpus.tokens),
            notes=corpus.notes,
        )
        StoredCatalogue(store, request["model"]).add_note_to(outcome)
        for checkpoint in folder.glob(f"{fingerprint}*"):
            checkpoint.unlink(missing_ok=True)
    return json.loads(group.gather_bytes(json.dumps(outcome).encode())[0])


def _pick_architecture(config: TrainConfig, store: Store, name: str) -> str:
    """A log that has been trained with word2vec stays so, because a weekly retrain must not change under its user."""
    if config.session_options:
        return "session"
    if config.word2vec_options or not config.session_column:
        return "skipgram"
    live = _live(store, name)
    is_word2vec = live and live.manifest.get("config", {}).get("session_column") and not live.is_session_model
    return "skipgram" if is_word2vec else "session"


def _live(store: Store, name: str) -> Version | None:
    with suppress(NotFound, Damaged):
        return store.load(name)
    return None


def _architecture_type(config: TrainConfig) -> type[Architecture]:
    if config.architecture == "session":
        return SessionArchitecture
    return HierarchicalArchitecture if config.objective == "hierarchical" else Word2VecArchitecture


def _process_group(request: Request, config: TrainConfig) -> ProcessGroup:
    if not request["ranks"]:
        return SINGLE_PROCESS
    from wordkin_trainer.distributed.torch_group import TorchProcessGroup  # noqa: PLC0415 (torch, 1.4 s)

    return TorchProcessGroup(cuda=config.device == "cuda")


def _fingerprint(request: Request, architecture: Architecture) -> str:
    """Of everything that decides a run's weights."""
    options, parent = architecture.config.model_dump(mode="json", exclude={"checks", "threads"}), architecture.parent
    identity = [__version__, request["model"], architecture.corpus.facts, options, parent and parent.manifest["files"]]
    return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32]


def _provenance(request: Request, asked: TrainConfig, architecture: Architecture, *, epochs: int) -> Manifest:
    config, parent = architecture.config.with_defaults({"epochs": epochs}), architecture.parent
    filled = {name for name, value in config if value is not None and getattr(asked, name) is None}
    facts = Manifest(
        tokenizer=cast(TokenizerSettings, asdict(architecture.corpus.tokenizer)),
        config=config.model_dump(mode="json", exclude={"checks", *architecture.unused_options}),
        picked=sorted(filled - {"lowercase"}),  # which follows from the tokenizer, and not from the corpus
        corpus=architecture.corpus.facts,
        parent=config.continue_from,
        job=request["job"],
    )
    if period := architecture.corpus.timeline.period:
        facts["period"] = period
    if parent:
        facts |= Manifest(inherited_tokens=parent.trained_tokens, parent_was_live=request["parent_was_live"])
    return facts
