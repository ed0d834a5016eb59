"""What `make arm-test` runs: each kind of model must learn planted topics, and each top ten must be NumPy's."""

import platform
import tempfile

import numpy as np

import wordkin

TOPICS, SIZE = 6, 15


def check(architecture, sentences, models):
    model = wordkin.train(sentences, architecture, models, progress=False, architecture=architecture, dim=32, seed=0)
    words, unit = [word for word, _ in model.words()], np.array(model.matrix, np.float64)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    in_topic = []
    for row, word in enumerate(words):
        found = model.neighbors(word, 10, min_count=1)
        cosines = unit @ unit[row]
        np.testing.assert_allclose([r.score for r in found], np.sort(np.delete(cosines, row))[::-1][:10], atol=1e-5)
        np.testing.assert_allclose([r.score for r in found], [cosines[words.index(r.word)] for r in found], atol=1e-5)
        in_topic += [r.word[:2] == word[:2] for r in found]
    assert np.mean(in_topic) > 0.9, np.mean(in_topic)  # chance is a sixth
    print(f"{architecture}: {np.mean(in_topic):.0%} of neighbours in topic; {len(words)} top tens match", flush=True)
    return model


if __name__ == "__main__":
    assert platform.machine() == "aarch64"
    rng = np.random.default_rng(0)
    sentences = [[f"t{topic}w{n}" for n in rng.integers(SIZE, size=10)] for topic in rng.integers(TOPICS, size=2000)]
    with tempfile.TemporaryDirectory() as models:
        check("skipgram", sentences, models)
        check("cbow", sentences, models)
        assert all(r.word.startswith("t1") for r in check("session", sentences, models).recommend(["t1w0", "t1w1"], 3))
    print("ARM passed, under emulation.")
