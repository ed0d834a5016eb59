"""Runs the trainer's reading stage alone."""

from itertools import groupby

from tests.support import write
from wordkin.config import TrainConfig
from wordkin_trainer.corpus.prepare import prepare
from wordkin_trainer.corpus.tokens import LINE_END


def read(folder, content, name="corpus.txt", parent=None, **options):
    write(folder / name, content)
    return prepare(folder, [{"path": name, "name": name}], TrainConfig.parse(options), parent=parent)


def lines_of(corpus):
    words = getattr(corpus, "vocabulary", corpus).words
    lines = (tokens for is_end, tokens in groupby(corpus.tokens.tolist(), LINE_END.__eq__) if not is_end)
    return [[words[token] for token in line if token >= 0] for line in lines]


def counts(corpus):
    return dict(zip(corpus.vocabulary.words, corpus.vocabulary.counts.tolist(), strict=True))
