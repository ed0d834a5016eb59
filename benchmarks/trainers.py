"""Wordkin and its peers, each run as a whole process from the same settings, and the quality of what they make."""

import json
import secrets
from typing import NamedTuple

import numpy as np

import wordkin
from benchmarks.measure import THREADS, peer, timed, wordkin_command

SETTINGS = {"dim": 100, "window": 5, "negatives": 5, "min_count": 5, "sample": 1e-4, "epochs": 5, "learning_rate": 0.05}
SETTINGS["threads"] = THREADS
SETTINGS["weight_decay"] = 0  # no peer has any, and without it Wordkin trains the same examples as they do
_NAMES = {
    "gensim": "vector_size window negative min_count sample epochs alpha workers",
    "fasttext": "dim ws neg minCount t epoch lr thread",
    "word2vec.c": "-size -window -negative -min-count -sample -iter -alpha -threads",
}


class Trained(NamedTuple):
    seconds: float
    megabytes: float
    model: wordkin.Model


def flags(options):
    named = {"--" + name.replace("_", "-"): value for name, value in options.items()}
    return [part for flag, value in named.items() for part in ([flag] if value is True else [flag, value])]


def fresh():
    """A name with no live version, so that nothing is aligned or gated."""
    return f"run-{secrets.token_hex(4)}"


def ours(corpus, settings=SETTINGS, env=None, **changes):
    options = {"model": fresh(), **settings, **changes}
    cost = wordkin_command("train", corpus, "--json", *flags(options), **env or {})
    return Trained(*cost[:2], wordkin.load(json.loads(cost.output)["model"]))


def first_million(bench, name="wiki17m", tokens=1_000_000):
    path, lines, count = bench.work / f"{name}-{tokens}.txt", [], 0
    with bench.corpus(name).open(encoding="utf-8") as file:
        while count < tokens:
            lines.append(next(file))
            count += len(lines[-1].split())
    path.write_text("".join(lines), encoding="utf-8")
    return path


def compile_for(bench, env=None, **changes):
    """Kernels are compiled once for each CPU and width. `interfaces` times that."""
    ours(first_million(bench, tokens=3000), env=env, **changes | {"epochs": 1, "min_count": 1})


def _translated(tool, changes):
    shared = [name for name in SETTINGS if name != "weight_decay"]
    return {
        theirs: changes.get(name, SETTINGS[name]) for name, theirs in zip(shared, _NAMES[tool].split(), strict=True)
    }


def _imported(cost, output):
    return Trained(*cost[:2], wordkin.import_vectors(output, fresh()))


def gensim(bench, corpus, seed=1, architecture="skipgram", objective="negative", **changes):
    options = _translated("gensim", changes) | {"seed": seed, "sg": int(architecture == "skipgram")}
    options |= {"hs": 1, "negative": 0} if objective == "hierarchical" else {}
    return _imported(
        peer("gensim_train", corpus, bench.work / "peer.bin", json.dumps(options)), bench.work / "peer.bin"
    )


def fasttext(bench, corpus):
    options = json.dumps(_translated("fasttext", {}))
    return _imported(peer("fasttext_train", corpus, bench.work / "peer.bin", options), bench.work / "peer.bin")


def executable(bench, corpus, **changes):
    options = _translated("word2vec.c", changes) | {"-train": corpus, "-output": bench.work / "peer.bin", "-binary": 1}
    arguments = [part for pair in (options | {"-cbow": 0, "-debug": 0}).items() for part in pair]
    return _imported(timed(bench.executable, *arguments), bench.work / "peer.bin")


def analogies(bench, model, restrict_vocab=30_000):
    return model.evaluate(bench.data / "eval/questions-words.txt", restrict_vocab=restrict_vocab)["results"][0]


def quality(bench, *runs):
    """Analogies in percent / WordSim-353 / SimLex-999, as the mean of the runs."""

    def scores(model):
        rated = model.evaluate(bench.data / "eval/wordsim353.tsv", bench.data / "eval/simlex999.txt")["results"]
        return [100 * analogies(bench, model)["accuracy"], *(result["spearman"] for result in rated)]

    return "{:.1f} / {:.3f} / {:.3f}".format(*np.mean([scores(run.model) for run in runs], 0))


def median_seconds(runs):
    return float(np.median([run.seconds for run in runs]))
