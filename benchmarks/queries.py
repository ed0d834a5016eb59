"""Every query through every interface, on a small model and a large one."""

from functools import partial
from urllib.parse import quote

import numpy as np

from benchmarks.features import FEATURES
from benchmarks.measure import in_turns, peer, wordkin_command
from benchmarks.peers.gensim_query import Peer
from benchmarks.serving import load, own_server, peer_server
from benchmarks.vectors import SIZES, some_words, stored


def queries(bench):
    for name, size in SIZES.items():
        bench.grid(f"Queries, {size}")
        model, path = stored(bench, name)
        words, other = some_words(model, 20_020), Peer(path)
        with own_server(bench, name) as ours, peer_server(bench, path) as theirs:
            for number, (what, feature) in enumerate(FEATURES.items()):
                asked = [words[at : at + feature.words] for at in range(0, 20_000 - feature.words, feature.words)][
                    :2000
                ]
                python = [partial(feature.python, model)]
                command = [wordkin_command(*feature.command(asked[0]), "--model", name).seconds]
                http = [load(bench, ours, list(map(feature.request, asked)))[0]]
                if feature.peer:
                    python.append(partial(feature.peer, other))
                    command.append(peer("gensim_query", path, what, *asked[0]).seconds)
                    http.append(load(bench, theirs, [_for_peer(number, feature, w) for w in asked])[0])
                bench.cells(what, size, in_turns(python, asked), command, http)


def _for_peer(number, feature, words):
    is_get = feature.request(words)[1] is None
    return (f"/{number}/{quote(words[0])}", None) if is_get else (f"/{number}", {"words": words})


def search(bench):
    bench.section("Exact top 10, in Python")
    for name, size in SIZES.items():
        model, path = stored(bench, name)
        other, words = Peer(path), some_words(model, 1000)
        few = words[: 300 if name == "small" else 50]
        same = [
            [hit.word for hit in model.neighbors(w)] == [hit[0] for hit in other.keyed.most_similar(w)] for w in few
        ]
        own, flat = in_turns([model.neighbors_batch, other.batch], [[word] for word in few])
        bench.row(f"One, {size}", own, "FAISS flat", flat, f"{np.mean(same):.0%} of lists are gensim's")
        one, ten = in_turns(
            [model.neighbors_batch, lambda batch, model=model: model.neighbors_batch(batch * 10)], [words]
        )
        bench.row(f"A batch of 10,000 against 1,000, {size}", f"{ten / one:.1f}x the time")
