"""Each kind of query, as it is asked through each interface, and as a gensim user would answer it."""

from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import quote


class Feature(NamedTuple):
    """Each function takes `w`, a list of `words` different words."""

    words: int
    python: Callable  # of the model
    command: Callable
    request: Callable  # a path, and a body unless it is a GET
    peer: Callable | None  # of `peers.gensim_query.Peer`


def _each(flag, words):
    return [part for word in words for part in (flag, word)]


def _abc(w):
    return dict(zip("abc", w, strict=True))


FEATURES = {
    "Vector": Feature(
        1,
        lambda model, w: model.vector(w[0]),
        lambda w: ["vector", *w],
        lambda w: (f"/vector/{quote(w[0])}", None),
        lambda peer, w: peer.keyed.get_vector(w[0]),
    ),
    "1,000 vectors": Feature(
        1000,
        lambda model, w: model.vectors(w),
        lambda w: ["vector", *w],
        lambda w: ("/vectors", {"words": w}),
        lambda peer, w: peer.keyed[w],
    ),
    "Neighbours": Feature(
        1,
        lambda model, w: model.neighbors(w[0]),
        lambda w: ["neighbors", *w],
        lambda w: (f"/neighbors/{quote(w[0])}", None),
        lambda peer, w: peer.keyed.most_similar(w[0]),
    ),
    "Neighbours of 1,000": Feature(
        1000,
        lambda model, w: model.neighbors_batch(w),
        lambda w: ["neighbors", *w],
        lambda w: ("/neighbors", {"words": w}),
        lambda peer, w: peer.batch(w),
    ),
    "Neighbours, `allow` of 1,000": Feature(
        1001,
        lambda model, w: model.neighbors(w[0], allow=w[1:]),
        lambda w: ["neighbors", w[0], *_each("--allow", w[1:])],
        lambda w: ("/neighbors", {"words": w[:1], "allow": w[1:]}),
        lambda peer, w: [w[1 + at] for at in peer.keyed.distances(w[0], w[1:]).argsort()[:10]],
    ),
    "Neighbours, `deny` of 50": Feature(
        51,
        lambda model, w: model.neighbors(w[0], deny=w[1:]),
        lambda w: ["neighbors", w[0], *_each("--deny", w[1:])],
        lambda w: ("/neighbors", {"words": w[:1], "deny": w[1:]}),
        lambda peer, w: [hit for hit in peer.keyed.most_similar(w[0], topn=60) if hit[0] not in w][:10],
    ),
    "Neighbours, `min_count` 50": Feature(
        1,
        lambda model, w: model.neighbors(w[0], min_count=50),
        lambda w: ["neighbors", *w, "--min-count", 50],
        lambda w: ("/neighbors", {"words": w, "min_count": 50}),
        lambda peer, w: peer.keyed.most_similar(w[0], restrict_vocab=peer.frequent),
    ),
    "Analogy": Feature(
        3,
        lambda model, w: model.analogy(*w),
        lambda w: ["analogy", *w],
        lambda w: ("/analogy", _abc(w)),
        lambda peer, w: peer.keyed.most_similar(w[1:], w[:1]),
    ),
    "Analogy by 3CosMul": Feature(
        3,
        lambda model, w: model.analogy(*w, method="mul"),
        lambda w: ["analogy", *w, "--method", "mul"],
        lambda w: ("/analogy", _abc(w) | {"method": "mul"}),
        lambda peer, w: peer.keyed.most_similar_cosmul(w[1:], w[:1]),
    ),
    "Similarity": Feature(
        2,
        lambda model, w: model.similarity(*w),
        lambda w: ["similarity", *w],
        lambda w: ("/similarity", {"a": w[0], "b": w[1]}),
        lambda peer, w: peer.keyed.similarity(*w),
    ),
    "Odd one out of 50": Feature(
        50,
        lambda model, w: model.odd_one_out(w),
        lambda w: ["odd-one-out", *w],
        lambda w: ("/odd-one-out", {"words": w}),
        lambda peer, w: peer.keyed.rank_by_centrality(w),
    ),
    "Embedding of 50 words": Feature(
        50,
        lambda model, w: model.embed(" ".join(w)),
        lambda w: ["embed", " ".join(w)],
        lambda w: ("/v1/embeddings", {"input": " ".join(w)}),
        lambda peer, w: peer.keyed.get_mean_vector(w),
    ),
    "Context": Feature(
        1,
        lambda model, w: model.context(w[0]),
        lambda w: ["context", *w],
        lambda w: (f"/context/{quote(w[0])}", None),
        lambda peer, w: peer.network.predict_output_word(w),
    ),
    "Suggestions for an unknown word": Feature(
        1,
        lambda model, w: model.unknown([w[0] + "qz"]),
        lambda w: ["vector", w[0], w[0] + "qz"],
        lambda w: ("/vectors", {"words": [w[0] + "qz"]}),
        None,
    ),
    "Words by prefix": Feature(
        1,
        lambda model, w: model.words(w[0][:3], 10),
        lambda w: ["words", "--prefix", w[0][:3], "--limit", 10],
        lambda w: (f"/words?prefix={quote(w[0][:3])}&limit=10", None),
        None,
    ),
}
