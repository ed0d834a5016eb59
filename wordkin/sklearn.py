"""A scikit-learn transformer from texts to vectors. Only this module needs scikit-learn."""

import os
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

import wordkin
from wordkin.arrays import Array, Floats
from wordkin.config import TrainConfig
from wordkin.queries.pooling import Text


class Vectorizer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Gives each text, or list of tokens, its pooled unit vector. One with no known word gets zeros.

    `model` is a loaded model, or what `wordkin.load` takes. With none, `fit` trains one on its texts with `options`, which
    are those of `wordkin.train`, and which a grid search can set.
    """

    def __init__(self, model: Any = None, **options: Any) -> None:
        self.model = model
        self.__dict__.update(options)
        self._option_names = list(options)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("model", *self._option_names)}

    def set_params(self, **parameters: Any) -> Self:
        if unknown := parameters.keys() - {"model", *TrainConfig.model_fields}:
            raise ValueError(f"Invalid parameter {min(unknown)!r} for estimator {self}.")
        self.__dict__.update(parameters)
        self._option_names = [name for name in dict.fromkeys([*self._option_names, *parameters]) if name != "model"]
        return self

    def fit(self, X: Iterable[Text], y: Any = None) -> Self:
        options = {name: getattr(self, name) for name in self._option_names}
        if self.model is None:
            texts = _texts(X)
            corpus = [{"text": text} for text in texts] if any(isinstance(text, str) for text in texts) else texts
            self.model_ = wordkin.train(corpus, progress=False, keep=False, **options)
        elif options:
            raise wordkin.BadInput(f"A model is given, so nothing is trained, and {min(options)} would have no effect.")
        else:
            self.model_ = wordkin.load(self.model) if isinstance(self.model, str | os.PathLike) else self.model
        return self

    def fit_transform(self, X: Iterable[Text], y: Any = None) -> Floats:
        texts = _texts(X)  # which may be a generator
        return self.fit(texts).transform(texts)

    def transform(self, X: Iterable[Text]) -> Floats:
        check_is_fitted(self)
        return self.model_.embed(_texts(X), unknown="zero")

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        return np.array([f"vectorizer{at}" for at in range(self.model_.dim)], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype = []
        return tags


def _texts(given: Iterable[Text]) -> list[Text]:
    """Iterating a string would give its letters, and a data frame the names of its columns."""
    if isinstance(given, str) or hasattr(given, "columns"):
        raise wordkin.BadInput(f"Give a list or a column of texts, and not a {type(given).__name__}.")
    return list(given)
