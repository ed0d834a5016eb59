"""Logs as shops and warehouses export them, and the guide's queries for the rest."""

import json
import re
from decimal import Decimal

import pyarrow as pa
import pytest

from tests.support import browsing, shelves, write
from tests.test_docs import ROOT, run_page
from tests.trainer.reading import counts, lines_of, read
from tests.trainer.test_tables import EVENTS, SESSIONS, as_csv, log, parquet
from wordkin import BadInput
from wordkin.tables.sql import Query

COLUMNS = {"session_column": "user", "item_column": "sku"}


@pytest.mark.parametrize(
    ("content", "items"),
    [
        ("user,sku\n1,101.0\n1,102.0\n1.0,101\n1,1e+05\n", ["101", "102", "101", "100000"]),
        ("user,sku\n1,90.750\n1,2.0\n1,2\n", ["90.750", "2.0", "2"]),
        (parquet(user=[1, 1], sku=pa.array([Decimal(22423), Decimal(70)], pa.decimal128(38, 9))), ["22423", "70"]),
        (
            parquet(user=[1, 1], sku=pa.array([b"SKU-000000000001", b"SKU-2" + bytes(11)], pa.binary(16))),
            ["SKU-000000000001", "SKU-2"],
        ),
    ],
    ids=["floats", "as typed", "decimals", "bytes"],
)
def test_an_id_is_one_key_however_it_was_stored(tmp_path, content, items):
    assert lines_of(read(tmp_path, content, "log", **COLUMNS)) == [items]


@pytest.mark.parametrize("rows", ["1,4.00638E+12\n1,A7", '1,"4,00638E+12"\n1,5', "5.12E+12,a\n5.12E+12,b"])
def test_ids_that_a_spreadsheet_has_rounded_are_refused(tmp_path, rows):
    with pytest.raises(BadInput, match="spreadsheet"):
        read(tmp_path, f"user,sku\n{rows}\n", "log.csv", **COLUMNS)


def test_no_row_is_lost_uncounted(tmp_path):
    corpus = read(tmp_path, "0,a,\n0,b,\n1,c,x\n1,d,x\n1,e,x\n", "a.csv", header=False, session_column=1, item_column=2)
    assert lines_of(corpus) == [["a", "b"], ["c", "d", "e"]]
    text = "Clicks\n" + as_csv(log(["2024-01-01", "2024-01-02", "2024-01-03"])) + "9,x,0000-00-00 00:00:00\n"
    left_out = read(tmp_path, text, "a.csv", **EVENTS).facts["left_out"]
    assert left_out == {"lie above the header": 1, "have no session": 1, "have no time": 1}


def test_a_run_that_fails_for_want_of_rows_says_how_many_were_left_out(tmp_path):
    with pytest.raises(BadInput, match="4 of 6 rows have no session"):
        read(tmp_path, "user,sku\n1,a\n,b\n,c\n2,d\n,a\n,b\n", "a.csv", **COLUMNS)


BASKETS = [["whole milk", "Rye", "soda"], ["soda", "whole milk"]]


@pytest.mark.parametrize(
    ("text", "options", "baskets"),
    [
        ("whole milk,Rye,soda\nsoda,whole milk\n", {}, BASKETS),
        ("whole milk;Rye;soda\nsoda;whole milk;\n", {"header": False}, BASKETS),
        ("user,sku\n" + "".join(f'{at},"{one}"\n' for at, one in enumerate(BASKETS)), COLUMNS, BASKETS),
        ("user,sku\n" + "".join(f'{at},"{one}"\n' for at, one in enumerate(BASKETS)), {"text_column": "sku"}, BASKETS),
        ("user:token\tsku:token_seq\n0\t1 2 3\n1\t3 1\n", COLUMNS, [["1", "2", "3"], ["3", "1"]]),
    ],
)
def test_a_row_may_be_a_whole_session(tmp_path, text, options, baskets):
    assert lines_of(read(tmp_path, text, "a.csv", **options)) == baskets


@pytest.mark.parametrize(
    "times",
    [
        ["31.01.2024 09:00:00 UTC", "01.02.2024 08:00:00 UTC", "01.02.2024 10:00:00 UTC"],
        ["2024-01-31 18:00:00.5 +0100", "2024-01-31 09:30:00.123 -0800", "2024-01-31 09:30:00.124 -0800"],
        ["2024-01-31 09:00:00 PST", "2024-01-31 10:00:00 PST", "2024-02-01 08:00:00 PST"],
        ["Wed, 31 Jan 2024 09:00:00 GMT", "Thu, 01 Feb 2024 08:00:00 GMT", "Fri, 02 Feb 2024 07:00:00 GMT"],
        ["9:05:00 AM", "11:00:00 AM", "1:15:00 PM"],
        ["1e-3", "2e-3", "1e-2"],
    ],
)
def test_times_are_in_order(tmp_path, times):
    assert sorted(lines_of(read(tmp_path, as_csv(log(times)), "log.csv", **EVENTS))) == SESSIONS


ZONED = ["2024-03-31 00:30:00 GMT", "2024-03-31 02:10:00 BST", "2024-03-31 03:00:00 BST"]


@pytest.mark.parametrize(
    ("times", "form", "message"),
    [
        (["9/10/23", "1/11/23", "2/11/23"], None, "`time_format`"),
        (ZONED, None, "`time_format`"),
        (ZONED, "%Y-%m-%d %H:%M:%S %Z", "`sql`"),
        (["1.70487E+12", "1.70488E+12", "1.70489E+12"], None, "`time_format`"),
        (["2024-01-01", "2024-01-02", "2024-01-03"], "%F", "DuckDB's strptime"),
        (["1", "2", "3"], "%s", "DuckDB's strptime"),
    ],
)
def test_times_that_could_be_misread_are_refused(tmp_path, times, form, message):
    with pytest.raises(BadInput, match=message):
        read(tmp_path, as_csv(log(times)), "log.csv", **EVENTS, time_format=form)


def test_an_error_on_nested_events_points_to_sql(tmp_path):
    rows = [{"user": 1, "events": [{"sku": "a"}]}]
    for content in (json.dumps(rows), parquet(**pa.Table.from_pylist(rows).to_pydict())):
        for column in ("sku", "events"):
            with pytest.raises(BadInput, match="`sql`"):
                read(tmp_path, content, "log", session_column="user", item_column=column)


def test_the_guides_queries_give_the_sessions(tmp_path, monkeypatch):
    events = [
        (1, "b", "2024-01-02 00:10:00"),
        (1, "a", "2024-01-01 23:50:00"),
        (2, "c", "2024-01-02 09:00:00"),
        (2, "d", "2024-01-02 09:01:00"),
    ]
    otto = [
        {"session": visit, "events": [{"aid": sku, "ts": at} for own, sku, at in events if own == visit]}
        for visit in (1, 2)
    ]
    ga4 = [
        {"user_pseudo_id": f"{visit}.170", "event_name": name, "event_timestamp": at, "items": [{"item_id": item}]}
        for visit, sku, at in events
        for name, item in (("view_item", sku), ("view_promotion", "banner"))
    ]
    files = {
        "otto.jsonl": map(json.dumps, otto),
        "ga4.jsonl": map(json.dumps, ga4),
        "split.csv": ["order,sku,day,clock", *(f"{visit},{sku},{at.replace(' ', ',')}" for visit, sku, at in events)],
        "lines.csv": ["order_id,sku", "1,a", "1,b", "2,c", "2,d"],
        "orders.csv": ["order_id,created", "2,2024-01-02", "1,2024-01-01"],
        "clicks.csv": ["user_id,sku,time", *(f"7,{sku},{at}" for _, sku, at in events)],
    }
    for name, lines in files.items():
        write(tmp_path / name, "\n".join(lines))
    monkeypatch.chdir(tmp_path)
    queries = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/tables.md").read_text(), re.DOTALL)
    assert len(queries) == 5
    for query in queries:
        rows = Query(query).write(tmp_path / "rows.parquet").read_bytes()
        corpus = read(tmp_path, rows, "log", session_column="session", item_column="item", time_column="time")
        sessions = lines_of(corpus)
        assert (list(map(sorted, sessions)) if "JOIN" in query else sessions) == [["a", "b"], ["c", "d"]], query
        assert "banner" not in counts(corpus)


def test_the_guides_commands_run(tmp_path):
    rows = [f"{visit},{sku},{at},view\n" for visit, items in enumerate(browsing(200)) for at, sku in enumerate(items)]
    write(tmp_path / "events.csv", "visit,sku,time,type\n0,banner,9,impression\n" + "".join(rows))
    write(tmp_path / "products.csv", re.sub(",(in_stock|True|False)", "", shelves()))
    write(tmp_path / "stock.csv", "sku,quantity\na0i0,3\n")
    (printed,) = run_page("docs/tables.md", tmp_path)
    assert "in_stock (boolean)" in printed and "shop@1 is live." in printed and f"Read {len(rows):,} rows" in printed
