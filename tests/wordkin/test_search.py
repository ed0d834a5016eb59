"""Search returns what float64 brute force returns, on every path."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordkin.arrays import normalized
from wordkin.search import codes, index
from wordkin.search.index import Index
from wordkin.search.ranking import dots
from wordkin.search.row_filter import RowFilter

KINDS = ["noise", "clusters", "near-duplicates", "one huge dimension", "zeros", "duplicates", "lengths"]


def matrix(kind, rows, dim, rng):
    values = rng.normal(size=(rows, dim))
    if kind in ("clusters", "near-duplicates", "duplicates"):
        spread = {"clusters": 0.5, "near-duplicates": 1e-4, "duplicates": 0}[kind]
        values = values[rng.integers(min(rows, 5), size=rows)] + spread * values
    elif kind == "one huge dimension":
        values[:, 0] *= 1e3
    elif kind == "zeros":
        values[::3] = 0
    elif kind == "lengths":
        values *= 10.0 ** rng.integers(-20, 20, size=(rows, 1))
    return values.astype(np.float32)


def check(kind, rows, dim, batch, k, seed, **patches):
    rng = np.random.default_rng(seed)
    vectors = matrix(kind, rows, dim, rng)
    wide = vectors.astype(np.float64)
    units = wide / np.maximum(np.linalg.norm(wide, axis=1, keepdims=True), 1e-300)
    asked, stop, deny = (
        rng.integers(rows, size=batch),
        int(rng.integers(rows // 2, rows + 1)),
        rng.integers(rows, size=3),
    )
    search = Index({"vectors": vectors, **codes.build(vectors)})
    with pytest.MonkeyPatch.context() as patch:
        for name, value in patches.items():
            patch.setattr(index, name, value)
        search.warm()
        answers = search.nearest(units[asked], k, asked[:, None], RowFilter(stop, None, deny))
    for row, (found, scores) in zip(asked, answers, strict=True):
        exact = (units * units[row]).sum(1)
        expected = [
            other for other in np.argsort(-exact, kind="stable") if other < stop and other != row and other not in deny
        ][:k]
        assert len(set(found)) == len(expected) and not {row, *deny} & set(found)
        assert scores == pytest.approx(exact[expected], abs=2e-12)
        assert exact[found] == pytest.approx(exact[expected], abs=2e-12)
        if kind in ("duplicates", "zeros", "noise") and dim > 1:
            assert found.tolist() == expected


@pytest.mark.parametrize(
    "path", [{"_SMALL": 2**60}, {"_SMALL": 0}, {"_SMALL": 0, "_SHARED_WORK": 0}], ids=["plain", "scan", "threads"]
)
@given(
    st.sampled_from(KINDS),
    st.sampled_from([1, 2, 15, 16, 17, 300, 3000]),
    st.sampled_from([1, 2, 7, 8, 33, 100]),
    st.sampled_from([1, 3, 9, 20]),
    st.sampled_from([1, 10, 200]),
    st.integers(0, 999),
)
def test_search_is_brute_force(path, kind, rows, dim, batch, k, seed):
    check(kind, rows, dim, batch, k, seed, **path)


@pytest.mark.parametrize("kind", KINDS)
def test_search_is_brute_force_on_many_long_rows(kind):
    check(kind, 6000, 300, 11, 10, 0)


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="these are x86 instruction sets")
@pytest.mark.parametrize(("cpu", "features"), [("haswell", "+avx2,+fma"), ("x86-64", "+sse2")])
def test_search_is_brute_force_without_the_byte_dot_product(cpu, features):
    script = "from tests.wordkin.test_search import *; [check(kind, 2000, 100, 9, 10, 0) for kind in KINDS]"
    subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features},
        check=True,
    )


@pytest.mark.parametrize("small", [0, 2**60], ids=["codes", "plain"])
@given(st.sampled_from(KINDS), st.sampled_from([3, 17, 2000]), st.sampled_from([1, 10, 300]), st.integers(0, 999))
def test_a_product_of_cosines_is_ranked_as_by_brute_force(small, kind, rows, k, seed):
    rng = np.random.default_rng(seed)
    vectors, deny = matrix(kind, rows, 40, rng), rng.integers(rows, size=2)
    units, search = normalized(vectors), Index({"vectors": vectors, **codes.build(vectors)})
    asked = rng.integers(rows, size=3)

    def score(cosines):
        return (1.5 + cosines).prod(0)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(index, "_SMALL", small)
        search.warm()
        found, scores = search.rank(units[asked], score, k, asked, RowFilter(rows, None, deny))
    exact = score(units[asked] @ units.T)
    assert not {*asked, *deny} & set(found) and len(set(found)) == len(found)
    assert scores == pytest.approx(np.sort(np.delete(exact, [*asked, *deny]))[::-1][:k], abs=1e-11)
    assert exact[found] == pytest.approx(scores, abs=1e-11)


@pytest.mark.parametrize(("rows", "dim"), [(0, 3), (5, 1), (1310, 100), (50_001, 100), (300, 16_384)])
def test_dots_are_the_matrix_product(rows, dim):
    rng = np.random.default_rng(rows)
    vectors, asked = matrix("noise", rows, dim + 1, rng)[:, :dim], rng.normal(size=(3, dim))
    assert np.allclose(dots(vectors, asked), asked @ vectors.T, atol=1e-3)
