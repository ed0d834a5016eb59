"""The trainer's reading and phrase stages, with no training after them: CORPUS. Prints how many phrases it found."""

import sys
from pathlib import Path

sys.modules["scipy"] = None  # as in the trainer's own process

from wordkin.config import TrainConfig  # noqa: E402
from wordkin_trainer.corpus.prepare import prepare  # noqa: E402

corpus = Path(sys.argv[1])
source = {"path": corpus.name, "name": corpus.name}
prepared = prepare(corpus.parent, [source], TrainConfig(phrases=True, min_count=1))
print(sum("_" in word for word in prepared.vocabulary.words))
