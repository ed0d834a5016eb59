"""Vectors and evaluation files that are tables."""

import io

import numpy as np
import pandas
import pytest

import wordkin
from tests.support import COMPASS, plant, write
from wordkin.evaluation.questions import read_questions

MATRIX = np.array([[0.9798, -0.1373, 0.81], [0.1742, -0.6267, 0.714], [-0.2966, 0.25, 0.5]], np.float32)
KEYS = ["101", "102", "103"]
WIDE = pandas.DataFrame(MATRIX.astype(float).round(4), pandas.Index(map(int, KEYS), name="item"))
LISTS = pandas.DataFrame({"id": WIDE.index, "features": WIDE.to_numpy().tolist()})


def saved(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


VECTORS = {
    "pandas.tsv": WIDE.to_csv(sep="\t"),
    "unnamed.csv": WIDE.rename_axis(None).to_csv(),
    "numbered.csv": WIDE.add_prefix("dim_").reset_index().assign(bias=0.5).to_csv(),
    "r.csv": WIDE.rename_axis("").add_prefix("V").to_csv(quoting=2),
    "quoted.tsv": WIDE.to_csv(sep="\t", header=False, quoting=1),
    "german.csv": WIDE.to_csv(sep=";", header=False, decimal=","),
    "savetxt.txt": saved(lambda file: np.savetxt(file, WIDE.reset_index().to_numpy())),
    "als.parquet": LISTS.to_parquet(),
    "lists.csv": LISTS.to_csv(index=False),
    "lists.jsonl": LISTS.to_json(orient="records", lines=True),
    "sheet.xlsx": saved(WIDE.to_excel),
}


@pytest.mark.parametrize("name", VECTORS)
def test_vectors_read_the_same_from_any_table(models, tmp_path, name):
    model = wordkin.import_vectors(write(tmp_path / name, VECTORS[name]))
    assert model.keys == KEYS and model.matrix.tolist() == MATRIX.tolist()


def test_columns_that_are_not_plain_are_named(models, tmp_path):
    path = write(tmp_path / "two.parquet", LISTS.assign(other=LISTS.features, sku=["a", "b", "c"]).to_parquet())
    with pytest.raises(wordkin.UnknownColumns, match="vector_column"):
        wordkin.import_vectors(path)
    with pytest.raises(wordkin.UnknownColumns, match="key_column"):
        wordkin.import_vectors(path, vector_column="other")
    model = wordkin.import_vectors(path, key_column="sku", vector_column="other")
    assert model.keys == ["a", "b", "c"] and model.manifest["imported"]["columns"] == ["sku", "other"]


@pytest.mark.parametrize("counts", [None, [5, 4, 3, 2, 1]])
@pytest.mark.parametrize("target", ["out.zip", "folder"])
def test_the_projectors_files_read_back_together_and_not_alone(models, tmp_path, counts, target):
    exported = plant(models, COMPASS, "first", counts)
    exported.export(tmp_path / target, "projector")
    model = wordkin.import_vectors(tmp_path / target)
    assert model.words() == exported.words() and model.matrix.tobytes() == exported.matrix.tobytes()
    with pytest.raises(wordkin.BadInput, match="has no keys"):
        wordkin.import_vectors(write(tmp_path / "vectors.tsv", WIDE.to_csv(sep="\t", header=False, index=False)))


PAIRS = [("cat", "dog", 8.1), ("cat", "bus", 1.2), ("car", "bus", 7.0)]
RATED = pandas.DataFrame(PAIRS, columns=["word1", "word2", "mean"]).assign(n_raters=[13, 16, 12], relation="none")


@pytest.mark.parametrize(
    "content",
    [
        RATED[["word1", "word2", "n_raters", "mean"]].to_csv(index=False),
        RATED[["mean", "word1", "word2", "relation"]].to_csv(),
        RATED[["word1", "word2", "mean"]].to_csv() + "3,,,\n",
        RATED.to_parquet(),
        RATED.to_json(orient="records"),
        saved(RATED.to_excel),
    ],
    ids=["raters first", "score first", "blank last row", "parquet", "json", "xlsx"],
)
def test_a_header_says_which_column_is_the_rating(tmp_path, content):
    questions = read_questions(write(tmp_path / "pairs", content))
    assert (questions.pairs, questions.columns) == (PAIRS, ["word1", "word2", "mean"])


def test_tables_of_analogies_and_of_ids(models, tmp_path):
    text = ",type,word1,word2,word3,target\n0,family,a,b,c,d\n1,road,e,f,g,h\n"
    assert read_questions(write(tmp_path / "a.csv", text)).sections == {"family": [(*"abcd",)], "road": [(*"efgh",)]}
    path = write(tmp_path / "b.csv", "item_a,item_b,score,votes\n101,102,9,12\n101,103,2,7\n103,102,8,9\n")
    (result,) = plant(models, dict(zip(KEYS, MATRIX, strict=True))).evaluate(path)["results"]
    assert (result["kind"], result["covered"], result["columns"]) == ("pairs", 3, ["item_a", "item_b", "score"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cat\tdog\tn/a\ncat\tbus\t1.25\ncar\tbus\t7.0\n", "line 1"),
        ("a,b,first,second\ncat,dog,1,2\ncar,bus,3,4\n", "Its columns: 'a', 'b', 'first', 'second'"),
    ],
)
def test_an_unclear_file_of_pairs_is_refused(tmp_path, text, message):
    with pytest.raises(wordkin.BadInput, match=message):
        read_questions(write(tmp_path / "pairs", text))
