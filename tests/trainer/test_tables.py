import datetime
import gzip
import io
import json
import uuid

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.trainer.reading import counts, lines_of, read
from wordkin import BadInput, UnknownColumns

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
    "spaced.csv": 'id, review, stars\n1, "Good, cheap", 5\n2,  "It works well", 4\n',
    "ragged.csv": 'id,review,stars\n1,"Good, cheap"\n   \n3\n2,It works well,4,,\n',
    "pandas.csv": ",kind,review\n0,review,Good cheap\n1,photo,It works well\n",
    "notes.csv": "Exported,2024-01-31\n\nid,review\n1,Good cheap\n2,It works well\n",
    "colons.dat": "id::review\n1::Good, cheap\n2::It works well\n",
    "array.json": json.dumps([{"id": 1, "review": "Good, cheap"}, {"review": "It works well"}], indent=2),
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
        ("a.csv", 'id,text\n1,a\n2,"b" c\n3,"d"\n', "line 3: a quotation mark"),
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
        ["2024-01-05 11:50 AM", "2024-01-05 12:10 PM", "2024-01-05 1:05 PM"],
        ["30/Sep/2023:13:55:36 +0000", "10/Oct/2023:13:55:36 +0900", "10/Oct/2023:09:00:00 +0000"],
        ["12/30/23 08:26", "12/31/23 09:02", "1/1/24 10:00"],
        ["31.01.24", "01.02.24", "02.02.24"],
        ["03/04/2024 09:00", "03/04/2024 10:00", "03/04/2024 11:00"],
        ["1.25", "1.5", "10"],
        ["9:05 AM", "11:00 AM", "1:00 PM"],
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
    assert lines_of(corpus) == [items[users == user].tolist() for user in dict.fromkeys(users[::-1])][::-1]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["01/02/2024", "02/01/2024", "03/01/2024"], "day or month first"),
        (["24-01-31", "24-02-01", "25-01-02"], "year first.*`time_format`"),
        (["1", "2", "soon"], "'soon'"),
    ],
)
def test_unclear_times_are_refused(tmp_path, times, message):
    with pytest.raises(BadInput, match=message):
        read(tmp_path, as_csv(log(times)), "log.csv", **EVENTS)


@pytest.mark.parametrize("times", [["24-01-31", "24-02-01", "25-01-02"], ["24-12-30", "24-12-31", "25-01-01"]])
def test_time_format_settles_what_is_ambiguous(tmp_path, times):
    assert sorted(lines_of(read(tmp_path, as_csv(log(times)), "a", **EVENTS, time_format="%y-%m-%d"))) == SESSIONS
    for form, message in [("%d/%m/%Y", "not a time of the form %d/%m/%Y"), ("%Q'); --", "not one of strptime's")]:
        with pytest.raises(BadInput, match=message):
            read(tmp_path, as_csv(log(times)), "a", **EVENTS, time_format=form)


def test_sessions_come_in_the_order_of_their_last_events(tmp_path):
    text = "user,sku,at\na,a1,1\nb,b1,2\na,a2,9\nb,b2,3\n"
    assert lines_of(read(tmp_path, text, "a", **EVENTS)) == [["b1", "b2"], ["a1", "a2"]]


@pytest.mark.parametrize(
    "rows",
    [["we handle audio, text, video", "second row here", "and, a third"], ["one, two", "three, four", "five, six"]],
)
@pytest.mark.parametrize("heading", ["text", "body"])
def test_one_column_keeps_every_row_whatever_commas_it_has(tmp_path, heading, rows):
    corpus = read(tmp_path, "\n".join([heading, *rows]), "a.csv")
    assert lines_of(corpus) == [row.replace(",", "").split() for row in rows]


def test_a_row_of_data_is_never_taken_for_the_header(tmp_path):
    with pytest.raises(UnknownColumns) as caught:
        read(tmp_path, "id,kind,body\n1,photo,a b\n2,text,c d\n3,text,e f\n", "a.csv")
    assert caught.value.columns == ["id", "kind", "body"]


BASKETS = [["SKU_12", "Oat Milk", "sku_12"], ["A/7", None, "SKU_12"], None]


@pytest.mark.parametrize(
    "content",
    [parquet(items=BASKETS), "\n".join(json.dumps({"items": items}) for items in BASKETS)],
    ids=["parquet", "json"],
)
def test_a_list_column_is_tokens_as_typed_unless_a_tokenizer_is_named(tmp_path, content):
    corpus = read(tmp_path, content, "baskets", text_column="items")
    assert lines_of(corpus) == [["SKU_12", "Oat Milk", "sku_12"], ["A/7", "SKU_12"]]
    assert (corpus.tokenizer.name, corpus.facts["left_out"]) == ("whitespace", {"have no text": 1})
    assert "oat" in counts(read(tmp_path, content, "baskets", text_column="items", tokenizer="words"))


def test_a_list_of_items_is_an_event_for_each(tmp_path):
    content = parquet(user=[1, 2, 1], sku=[[1, 2], [5, 6], [3]])
    assert sorted(lines_of(read(tmp_path, content, "a", session_column="user", item_column="sku"))) == [
        list("123"),
        list("56"),
    ]


def test_json_is_read_by_its_text_field_whatever_its_name(tmp_path):
    record = {"id": "0", "url": "https://example.org/wiki?curid=0", "text": "Die Brücke\nist alt."}
    assert lines_of(read(tmp_path, json.dumps(record), "wiki_00")) == [["die", "brücke"], ["ist", "alt"]]
    with pytest.raises(BadInput, match="cut short"):
        read(tmp_path, json.dumps([record])[:-1], "wiki_00")


CLICKS = [["1", "101", "978300760"], ["1", "102", "978302109"], ["2", "101", "978301968"], ["2", "103", "978300275"]]


@pytest.mark.parametrize("delimiter", [",", ", ", "\t", ";", "|", "::", " "])
def test_a_table_never_trains_as_prose_and_can_be_read_by_column_number(tmp_path, delimiter):
    text = "".join(delimiter.join(row) + "\n" for row in CLICKS)
    with pytest.raises(UnknownColumns, match="is a table") as caught:
        read(tmp_path, delimiter.join(["customer", "item", "when"]) + "\n" + text, "clicks.log")
    assert caught.value.columns == ["customer", "item", "when"]
    with pytest.raises(UnknownColumns, match="`header: false`"):
        read(tmp_path, text, "ratings.dat")
    numbered = {"session_column": "1", "item_column": 2, "time_column": "3"}
    assert sorted(lines_of(read(tmp_path, text, "ratings.dat", header=False, **numbered))) == [
        ["101", "102"],
        ["103", "101"],
    ]
    assert len(lines_of(read(tmp_path, text, "ratings.dat", delimiter="none"))) == 4


def test_numbers_in_the_first_row_are_not_taken_for_column_numbers(tmp_path):
    with pytest.raises(BadInput, match="header: true"):
        read(tmp_path, "2,1\n2,5\n3,6\n3,7\n", "a.csv", session_column="1", item_column="2")


@pytest.mark.parametrize(
    "text",
    [
        "Well, it rained.\nStill, we went out.\nLater, the sun came.\n",
        "Yes, sir\nNo, sir\nThanks, sir\n",
        "\tOne paragraph here.\n\tAnother one.\n\tA third.\n",
        "milk,bread,eggs\nmilk,tea\nrye,oats,jam,figs\ntea,figs,rye\n",
        "101 102 103\n104 105 106\n107 108 109\n",
        "[Verse 1] we sing\n{{Infobox town}} here\n",
        "It cost 1,000 pounds.\nNo more was said.\nThey paid 2,500 in all.\n",
    ],
)
def test_prose_and_sessions_still_train(tmp_path, text):
    assert len(lines_of(read(tmp_path, text))) == text.count("\n")


def test_nulls_are_left_out_and_counted_and_na_is_an_id(tmp_path):
    text = 'user,sku,at\nc,A,1\nc,"NULL",2\nNULL,X,3\n\\N,Y,4\nNA,Z,5\nNA,W,6\nc,NULL,7\nc,B,\n'
    corpus = read(tmp_path, text, "a.csv", **EVENTS)
    assert sorted(lines_of(corpus)) == [["A", "NULL"], ["Z", "W"]] and corpus.facts["rows"] == 8
    assert corpus.facts["left_out"] == {"have no session": 2, "have no item": 1, "have no time": 1}
    assert "Z" not in counts(read(tmp_path, text, "a.csv", **EVENTS, null_values=["NA", "NULL"]))
    assert "X" in counts(read(tmp_path, text, "a.csv", **EVENTS, null_values=[]))


def test_parquet_ids_stay_as_a_person_would_type_them(tmp_path):
    users = pa.array([uuid.UUID(int=1).bytes] * 4, pa.uuid())
    content = parquet(user=users, sku=[9780306406157.0, float("nan"), 1.5, 7.0])
    corpus = read(tmp_path, content, "a.parquet", session_column="user", item_column="sku")
    assert (lines_of(corpus), corpus.facts["left_out"]) == ([["9780306406157", "1.5", "7"]], {"have no item": 1})
