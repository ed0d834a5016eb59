import datetime
import gzip
import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.trainer.reading import lines_of, read
from wordkin import BadInput

CSV = 'id,review,stars\n1,"Good, cheap",5\n2,"It ""works"" well",4\n'
REVIEWS = [["good", "cheap"], ["it", "works", "well"]]
EVENTS = {"session_column": "user", "item_column": "sku", "time_column": "at"}
SESSIONS = [["007", "7", "SKU-9"], ["sku-9", "1.50"]]


def parquet(**columns):
    buffer = io.BytesIO()
    pq.write_table(pa.table(columns), buffer)
    return buffer.getvalue()


TABLES = {
    "plain.csv": CSV,
    "UPPER.CSV.GZ": gzip.compress(CSV.encode()),
    "no-suffix": CSV,
    "excel.csv": ("sep=;\r\nID;Review ;Stars\r\n1;Good, cheap;5\r\n;;\r\n2;It works well;4\r\n").encode("utf-8-sig"),
    "titled.csv": "Review,,\nExported 2024\n\n" + CSV,
    "joined.csv": CSV.replace("2,", "id,review,stars\n2,"),
    "bare-quotes.tsv": 'id\treview\n1\t"Good" cheap\n2\tIt works well\n'.encode("utf-16"),
    "one-column.csv": "review\nGood, cheap\nIt works well\n",
    "lines.jsonl": '{"Review": "Good, cheap"}\n\n{"id": 1}\n{"Review": ["It", "works", "well"]}\n',
    "table.parquet": parquet(id=[1, 2, 3], review=["Good, cheap", None, "It works well"]),
    "lists.parquet": parquet(review=[["Good", "cheap"], ["It", "works", "well"]]),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_text_column_reads_the_same_from_any_table(tmp_path, name):
    assert lines_of(read(tmp_path, TABLES[name], name, text_column="review")) == REVIEWS


def test_a_plain_text_column_needs_no_naming(tmp_path):
    assert lines_of(read(tmp_path, CSV.replace("review", "Text"), "a.csv")) == REVIEWS
    assert lines_of(read(tmp_path, TABLES["one-column.csv"], "a.csv")) == REVIEWS


@pytest.mark.parametrize("name", ["plain.csv", "table.parquet", "lines.jsonl"])
@pytest.mark.parametrize("options", [{}, {"text_column": "body"}])
def test_otherwise_the_columns_are_listed(tmp_path, name, options):
    with pytest.raises(BadInput, match=r"Its columns: .*'id'"):
        read(tmp_path, TABLES[name], name, **options)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,text\n1,a b\n2,c, d\n", "line 3: 3 cells"),
        ("a.csv", 'id,text\n1,"a b\n2,c d\n', "line 2"),
        ("a.tsv", 'id\ttext\n1\t"a b\n2\tc d\n', "line 2: a quotation mark"),
        ("a.csv", "text,text\na b,c d\n", "2 columns named"),
        ("a.jsonl", '{"text": "a b"}\n{"text": \n', "line 2: not a whole JSON object"),
        ("a.jsonl", '{"text": {"a": 1}}\n', "line 1: 'text' holds neither"),
        ("a.parquet", "a b", "can't be read as Parquet"),
    ],
)
def test_a_broken_table_is_refused_with_its_place(tmp_path, name, content, message):
    with pytest.raises(BadInput, match=message):
        read(tmp_path, content, name)


def log(times):
    rows = zip(
        ["1", "01", "1", "1", "01", ""], ["SKU-9", "sku-9", "007", "7", "1.50", "x"], [2, 0, 0, 1, 1, 0], strict=True
    )
    return [{"user": user, "sku": sku, "at": times[at]} for user, sku, at in rows]


def as_csv(rows):
    return "user,sku,at\n" + "".join(f'{row["user"]},{row["sku"]},"{row["at"]}"\n' for row in rows)


@pytest.mark.parametrize(
    "times",
    [
        ["9", "10", "100"],
        ["1700000000000000001", "1700000000000000002", "1700000000000000003"],
        ["2024-01-01T12:00:00+09:00", "2024-01-01T04:00:00Z", "2024-01-01 05:00"],
        ["31.01.2024 09:00", "01.02.2024 08:00", "01.02.2024 10:00"],
        ["31/01/2024", "01/02/2024", "02/02/2024"],
        ["12/31/2023 11:00 AM", "12/31/2023 1:00 PM", "1/1/2024 9:00 AM"],
    ],
)
def test_events_are_ordered_within_sessions_and_ids_stay_as_typed(tmp_path, times):
    assert sorted(lines_of(read(tmp_path, as_csv(log(times)), "log.csv", **EVENTS))) == SESSIONS


def test_events_read_the_same_from_json_lines_and_parquet(tmp_path):
    text = "\n".join(map(json.dumps, log([1, 2, 10]))).replace('"1.50"', "1.50")
    assert sorted(lines_of(read(tmp_path, text, "log.jsonl", **EVENTS))) == SESSIONS
    table = pa.Table.from_pylist(log([datetime.datetime(2024, 1, day) for day in (1, 2, 10)])).to_pydict()
    assert sorted(lines_of(read(tmp_path, parquet(**table), "log.parquet", **EVENTS))) == SESSIONS


def test_without_times_a_large_log_keeps_the_files_order(tmp_path):
    users, items = np.random.default_rng(0).integers(50, size=(2, 600_000)).astype(str)
    corpus = read(tmp_path, parquet(user=users, sku=items), "log.parquet", session_column="user", item_column="sku")
    assert lines_of(corpus) == [items[users == user].tolist() for user in sorted(set(users))]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["01/02/2024", "02/01/2024", "03/01/2024"], "day or month first"),
        (["1", "2", "soon"], "'soon'"),
        (["1", "2", ""], "''"),
    ],
)
def test_unclear_times_are_refused(tmp_path, times, message):
    with pytest.raises(BadInput, match=message):
        read(tmp_path, as_csv(log(times)), "log.csv", **EVENTS)
