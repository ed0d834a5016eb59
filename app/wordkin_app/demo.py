"""The demo model, trained on the Python standard library: it is already installed, so nothing is downloaded."""

import sysconfig
from pathlib import Path

from wordkin.config import TrainConfig
from wordkin.store.progress_bar import training_bar
from wordkin.store.registry import Store
from wordkin.store.runs import train
from wordkin.store.trainer_process import TrainerProcess

DEMO = "demo"
_LEFT_OUT = {"test", "tests", "site-packages", "dist-packages", "encodings", "idlelib", "lib2to3"}


def ensure_demo(store: Store) -> None:
    if store.versions(DEMO):
        return
    library = Path(sysconfig.get_path("stdlib"))
    files = [*library.glob("*.py")]
    files += [file for folder in library.iterdir() if folder.name not in _LEFT_OUT for file in folder.rglob("*.py")]
    corpus = [str(file) for file in sorted(files) if not {"test", "tests"} & set(file.relative_to(library).parts)]
    with TrainerProcess() as trainer, training_bar() as report:
        # Rarer words are mostly one module's private names.
        train(trainer, store, DEMO, corpus, TrainConfig(min_count=15, delimiter="none"), on_progress=report)
