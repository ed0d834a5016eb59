"""The lists of neighbours that a user reads, with no options, beside gensim's and an earlier release's.

Rated pairs and analogies look only at frequent words, and miss a list that is full of rare ones. So each top ten is scored
by WordNet. Peers are trained once, and are kept in the work folder. If that has a checkout of Wordkin called
`release`, it is a further peer.
"""

import json
import os
from functools import cache
from typing import NamedTuple

import numpy as np
from gensim.parsing.preprocessing import STOPWORDS

import wordkin
from benchmarks.measure import THREADS, peer, wordkin_command
from benchmarks.trainers import analogies, compile_for, first_million, fresh, ours
from benchmarks.wordnet import WordNet
from wordkin.text.tokenizer import Tokenizer

SEEDS = (1, 2, 3)
# Each with the number of its first tokens that are used. The defaults were chosen on the first three.
CORPORA = [
    ("speeches-late", None),
    ("wiki17m", 2_000_000),
    ("wiki17m", None),
    ("speeches-early", 50_000),
    ("speeches-early", 200_000),
    ("speeches-early", None),
    ("wiki-raw", 50_000),
    ("wiki-raw", 500_000),
    ("wiki-raw", None),
]
BANDS = (200, np.inf), (30, 200), (0, 30)  # how often the corpus has the word that is asked about
ASKED = 1000  # words of each band, at most
PAIRS = "wordsim353.tsv", "simlex999.txt", "men3000.tsv", "mturk771.tsv"
COLUMNS = ("Related, 200 or more", "30 to 199", "Under 30", "Stop", "Rare", "Pairs", "SimLex-999", "Analogies")
_DIGITS = (1, 1, 1, 1, 1, 3, 3, 1)
_wordnet = cache(WordNet)


class Quiz(NamedTuple):
    """What every model of one corpus is asked."""

    counts: dict
    floor: dict
    bands: list  # for each, its words with the lemmas that would be good answers


def make_quiz(model):
    wordnet, rng, counts = _wordnet(), np.random.default_rng(0), dict(model.words())
    content = [word for word in counts if len(word) > 2 and word not in STOPWORDS and wordnet.lemmas(word)]
    bands = []
    for low, high in BANDS:
        asked = rng.permutation([word for word in content if low <= counts[word] < high])[:ASKED]
        bands.append({word: wordnet.related(word) for word in asked.tolist()})
    return Quiz(counts, model.manifest["floor"], bands)


def top_tens(quiz, model, asked, has_floor):
    """By brute force, so that a peer's vectors get the very same floor."""
    words = [word for word in quiz.counts if word in model]
    rows, counts = {word: row for row, word in enumerate(words)}, np.array([quiz.counts[word] for word in words])
    units = model[words] / np.linalg.norm(model[words], axis=1, keepdims=True)
    places = np.array([rows[word] for word in asked], int)
    for place, cosines in zip(places, units[places] @ units.T, strict=True):
        least = np.clip(int(quiz.floor["share"] * counts[place]), quiz.floor["least"], quiz.floor["most"])
        cosines[place] = -np.inf
        allowed = cosines[: np.count_nonzero(counts >= least)] if has_floor else cosines
        yield [words[row] for row in np.argpartition(-allowed, 10)[:10]]


def list_scores(quiz, model, has_floor):
    """The percentage of related words in each band, and those of stop words and of rare ones in the first."""
    shares = []
    for band in quiz.bands:
        asked = [word for word in band if word in model]
        found = [
            (bool(_wordnet().lemmas(other) & band[word]), other in STOPWORDS, quiz.counts[other] <= 10)
            for word, others in zip(asked, top_tens(quiz, model, asked, has_floor), strict=True)
            for other in others
        ]
        shares.append(100 * np.mean(found, 0) if found else np.full(3, np.nan))
    return [*(related for related, _, _ in shares), *shares[0][1:]]


def pair_scores(bench, model):
    rhos = [result["spearman"] for result in model.evaluate(*(bench.data / "eval" / name for name in PAIRS))["results"]]
    return [np.mean(rhos), rhos[1], 100 * (analogies(bench, model)["accuracy"] or 0)]


def _gensim(bench, corpus, min_count, is_skipgram):
    """On Wordkin's tokens and vocabulary, and otherwise with its own defaults."""
    vectors, tokens = bench.work / f"{corpus.stem}.gensim-sg{is_skipgram:d}.bin", bench.work / f"{corpus.stem}.tokens"
    if not vectors.exists():
        split = Tokenizer(rules=2).split
        with corpus.open(encoding="utf-8") as source, tokens.open("w", encoding="utf-8") as target:
            target.writelines(" ".join(split(line)) + "\n" for line in source)
        options = {"sg": int(is_skipgram), "min_count": min_count, "workers": THREADS}
        peer("gensim_train", tokens, vectors, json.dumps(options))
    return wordkin.import_vectors(vectors, fresh())


def _release(bench, corpus):
    store = bench.work / f"{corpus.stem}.release"
    if not (store / "default/1").exists():
        path = os.pathsep.join(str(bench.work / "release" / folder) for folder in (".", "app", "trainer"))
        wordkin_command("train", corpus, PYTHONPATH=path, WORDKIN_MODELS=str(store))
    return wordkin.load(models=store)


def neighbors(bench, corpora=CORPORA):
    compile_for(bench)
    for name, tokens in corpora:
        corpus = first_million(bench, name, tokens) if tokens else bench.corpus(name)
        bench.section(f"Lists on {name}" + (f", first {tokens:,} tokens" if tokens else ""), COLUMNS)
        own = [ours(corpus, {}, seed=seed).model for seed in SEEDS]
        quiz, min_count = make_quiz(own[0]), own[0].manifest["config"]["min_count"]
        trainers = {"Wordkin": own}
        if (bench.work / "release").exists():
            trainers["The earlier release"] = [_release(bench, corpus)]
        trainers["gensim's skip-gram"] = [_gensim(bench, corpus, min_count, is_skipgram=True)]
        trainers["gensim's CBOW"] = [_gensim(bench, corpus, min_count, is_skipgram=False)]
        for trainer, models in trainers.items():
            of_pairs = np.mean([pair_scores(bench, model) for model in models], 0)
            for has_floor in (True, False):
                of_lists = np.mean([list_scores(quiz, model, has_floor) for model in models], 0)
                cells = (f"{score:.{digits}f}" for score, digits in zip([*of_lists, *of_pairs], _DIGITS, strict=True))
                bench.plain(f"{trainer}, {'with the' if has_floor else 'no'} floor", *cells)
        if name == "wiki17m":
            answers = (model.analogy(positive=["king", "woman"], negative=["man"])[0].word for model in own)
            print(f"\n`man : king :: woman` gives {', '.join(answers)}.")
