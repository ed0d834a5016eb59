"""Texts as features for a classifier: `embed`, `ids` and the scikit-learn transformer."""

import pickle
import subprocess
import sys

import numpy as np
import pandas
import pytest
import scipy.linalg
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import wordkin
from tests.support import COMPASS, as_text, plant, topical, write
from wordkin.sklearn import Vectorizer


def test_a_batch_is_pooled_as_each_text_alone_and_as_the_formula_says(train):
    model = train(
        "The U.S. paid 1,000 for C++ and node.js, café 北京欢迎你 new york\n" * 30,
        dim=8,
        epochs=1,
        min_count=1,
        delimiter="none",
    )
    pieces = [*model.keys, "CAFÉ,", "(C++)", "https://a.b/c", "pa-\nid", "zzz", "\n", "\0", "北京欢迎你"]
    texts = [" ".join(row) for row in np.random.default_rng(0).choice(np.array(pieces, object), (200, 4))] + ["", "zzz"]
    batch, total = model.embed(texts, unknown="zero"), sum(count for _, count in model.words())
    for text, vector in zip(texts, batch, strict=True):
        words = [model.keys[row] for row in model.ids(text)]
        expected = sum((model[word] * 1e-3 / (1e-3 + model.count(word) / total) for word in words), np.zeros(8))
        assert vector == pytest.approx(expected / (np.linalg.norm(expected) or 1), abs=1e-6)
        assert model.embed([words], unknown="zero")[0] == pytest.approx(vector, abs=1e-6)
    assert model.ids("Pa-\nid zzz (C++)") == [model.keys.index("paid"), model.keys.index("c++")]
    with pytest.raises(wordkin.NoKnownWords, match='unknown="zero"'):
        model.embed(texts)


def test_a_version_with_decay_pools_whitened_unit_vectors_also_once_it_is_rotated(train):
    for seed in (1, 2):
        model = train(as_text(topical()), dim=8, epochs=2, seed=seed, weight_decay=1)
    shares = model.version.counts / model.version.counts.sum()
    weights, units = 1e-3 / (1e-3 + shares), model.matrix / np.linalg.norm(model.matrix, axis=1)[:, None]
    covariance = units.T * (shares * weights) @ units
    whitening = np.linalg.inv(scipy.linalg.sqrtm(covariance + 0.02 * np.trace(covariance) / 8 * np.eye(8)))
    rows = model.ids(text := "t0w1 t0w2 t3w4 t0w1")
    expected = (weights * -np.log(shares))[rows] @ units[rows] @ whitening
    assert model.embed(text) == pytest.approx(expected / np.linalg.norm(expected), abs=1e-4)


def test_one_capital_does_not_spoil_an_import_and_an_exact_key_wins(models, tmp_path):
    rows = "<UNK> 1 1 1\nwent 1 0 0\nlondon 0 1 0\nparis 0 0 1\nus 1 2 3\nUS 3 2 1\n"
    model = wordkin.import_vectors(write(tmp_path / "vectors.txt", rows))
    london, paris = model.embed(["He went to London", "He went to Paris."])
    assert london @ paris == pytest.approx(0.5) and model.ids("US Us <UNK>") == [5, 4, 0]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_vectorizer_passes_scikit_learns_checks(compass):
    estimator_checks.check_estimator(Vectorizer(compass))
    # Those are few for a transformer of texts, so these are the others that need no numbers.
    for name in (
        "get_params_invariance",
        "set_params",
        "estimator_repr",
        "estimator_cloneable",
        "valid_tag_types",
        "mixin_order",
    ):
        getattr(estimator_checks, f"check_{name}")("Vectorizer", Vectorizer(dim=8))
    estimator_checks.check_no_attributes_set_in_init("Vectorizer", Vectorizer())


def test_it_takes_a_model_or_its_name_and_a_column_of_a_frame(models):
    model, frame = plant(models, COMPASS), pandas.DataFrame({"text": ["big", "---"]})
    for given in (model, "default"):
        columns = ColumnTransformer([("text", Vectorizer(given), "text")]).set_output(transform="pandas").fit(frame)
        assert pickle.loads(pickle.dumps(columns)).transform(frame).to_numpy() == pytest.approx(
            np.array([[0.6, 0.8], [0, 0]])
        )
    assert clone(Vectorizer(model)).model is model
    with pytest.raises(ValueError, match="not a DataFrame"):
        Vectorizer(model).fit_transform(frame)


def test_it_trains_inside_a_grid_search_on_several_processes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = topical(3000)
    pipeline = make_pipeline(Vectorizer(epochs=20), LogisticRegression())
    search = GridSearchCV(pipeline, {"vectorizer__dim": [8]}, cv=2, n_jobs=2, error_score="raise")
    search.fit([" ".join(line) for line in lines], [line[0][:2] for line in lines])
    assert search.best_score_ > 0.95 and search.best_estimator_[0].model_.dim == 8 and not list(tmp_path.iterdir())


def test_scikit_learn_stays_optional(compass):
    script = "import sys, wordkin; wordkin.load().embed('east'); assert 'sklearn' not in sys.modules; wordkin.sklearn.Vectorizer"
    subprocess.run([sys.executable, "-c", script], check=True)
