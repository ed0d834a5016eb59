"""Catalogues as shops export them, and the schema that a catalogue remembers."""

import io
import json

import pandas
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import wordkin
from tests.support import plant, words_of, write
from wordkin.catalogue import journal
from wordkin.formats.importing import import_file
from wordkin.store import backups
from wordkin.store.catalogues import StoredCatalogue
from wordkin.store.registry import Store

SHOPIFY = """Handle,Title,Tags,Published,Option1 Value,Variant SKU,Variant Price,Variant Barcode
shirt,Linen Shirt,"men, summer, sale",true,S,LS-S,39.00,'4006381333931
shirt,,,,M,LS-M,41.00,
shirt,,,,,,,
hat,Wool Hat,"winter, sale",true,Default Title,WH-1,19.00,'4006381333962
mug,Tin Mug,sale,false,Default Title,'0042,9.00,'4006381333979
"""


@pytest.fixture
def load(models, tmp_path):
    return lambda content, name="items.csv", **options: wordkin.set_items(write(tmp_path / name, content), **options)


def column(name):
    catalogue = StoredCatalogue(Store(), "default").require()
    return [catalogue.get(key)[name] for key in catalogue.keys.to_pylist()]


def as_csv(cells, delimiter=",", **others):
    return pandas.DataFrame({"sku": [f"A{at}" for at in range(len(cells))], "x": cells, **others}).to_csv(
        sep=delimiter, index=False
    )


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["Shop/Men,Shop/Eco", "Shop/Eco"], [["Shop/Men", "Shop/Eco"], ["Shop/Eco"]]),
        (
            ["Hats, Sale", "Belts", "Scarves, Sale", "Sale"],
            [["Hats", "Sale"], ["Belts"], ["Scarves", "Sale"], ["Sale"]],
        ),
        (["A 1", "B 2"] * 20 + ["A 1|B 2"], [["A 1"], ["B 2"]] * 20 + [["A 1", "B 2"]]),
        (["['kitchen' 'sale']", "['sale']", "[]"], [["kitchen", "sale"], ["sale"], []]),
        (['{kitchen,"on, sale"}', "{sale}"], [["kitchen", "on, sale"], ["sale"]]),
        (["[38 39.5]", "[40, 41]"], [[38, 39.5], [40, 41]]),
        (["A/B,A/B/C", "A/B"], [["A/B", "A/B/C"], ["A/B"]]),
        (["Gym\nYoga", "Yoga"], [["Gym", "Yoga"], ["Yoga"]]),
        (["t", "f"], [True, False]),
        (["15.00 USD", "4.50 USD"], [15, 4.5]),
        (["$15.00", "$1,089.90", "-$2"], [15, 1089.9, -2]),
        (["12", "'-3", "N/A"], [12, -3, None]),
        (["1.250", "2.500"], [1.25, 2.5]),
        (["Stoneware mug|Blue", "Stoneware bowl", "Oak board"], None),
        (["Acme, Inc.", "Apex, Inc.", "Fjell", "Acme, Inc."], None),
        (["material=Wool|Cotton,sale=Yes", "material=Nylon,sale=No"], None),
        (["Salem, OR", "Bend, OR", "Provo, UT", "Moab, UT"], None),
        (["Soft, warm, light.", "Warm, light, soft.", "Thin, light, warm."], None),
        (["[deleted]", "[removed]"], None),
        (['{"a": 1}', '{"b": 2}'], None),
        (["F", "F"], None),
        (["$5", "€4"], None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_columns_cells_show_its_kind(load, cells, values):
    load(as_csv(cells))
    assert json.dumps(column("x")) == json.dumps(values or cells)


@pytest.mark.parametrize(
    ("delimiter", "cells", "others", "values"),
    [
        (";", ["1.299", "89"], ["4,5", "4,1"], [1299, 89]),
        (";", ["1,250", "3"], ["9,90", "24,50"], [1.25, 3]),
        (";", ["1 200 €", "1\u202f249,5 €"], ["4,5", "7"], [1200, 1249.5]),
        (",", ["1,200", "35"], ["4.5", "1,249.0"], [1200, 35]),
    ],
)
def test_a_file_has_one_style_of_numbers_which_any_column_may_show(load, delimiter, cells, others, values):
    load(as_csv(cells, delimiter, other=others))
    assert column("x") == values


def test_an_unclear_decimal_mark_is_asked_for_once(load):
    with pytest.raises(wordkin.BadInput, match=r"1\.200 in 'x'.*`decimal`"):
        load(as_csv(["1.200", "2.500", "950"], ";"))
    load(as_csv(["1.200", "950"], ";"), decimal=",")
    assert load(as_csv(["2.500", "950"], ";"))["decimal"] == "," and column("x") == [2500, 950]


def test_a_field_of_text_stays_so_and_says_when_it_looks_like_more(load):
    load(as_csv(["sale", "new"]))
    assert "x stays text" in load(as_csv(["sale", "new, sale"]))["message"] and column("x") == ["sale", "new, sale"]


def test_a_known_field_may_have_only_missing_values_or_come_as_typed_text(load):
    load(as_csv([5, 6]))
    assert load(as_csv(["N/A", "N/A"]))["fields"] == {"x": "number"} and column("x") == [None, None]
    wordkin.set_items(pa.table({"sku": ["a", "a"], "x": pa.array([None, "2.5"], pa.string_view())}))
    assert column("x") == [2.5]


def test_two_currencies_are_named(load):
    assert "'5 USD' and '4 EUR' are not in one currency" in load(as_csv(["5 USD", "6 USD", "4 EUR"]))["message"]


def test_shopifys_products_by_handle_and_by_variant(load):
    loaded = load(SHOPIFY)
    assert (loaded["items"], sum(loaded["left_out"].values()), column("Variant Price")) == (3, 2, [39, 19, 9])
    StoredCatalogue(Store(), "default").remove()
    loaded = load(SHOPIFY, key_column="Variant SKU")
    assert (loaded["left_out"], loaded["title_column"]) == ({"have no key": 1}, "Title")
    assert column("Title") == ["Linen Shirt", "Linen Shirt", "Wool Hat", "Tin Mug"]
    assert column("Published") == [True, True, True, False] and [tags[-1] for tags in column("Tags")] == ["sale"] * 4
    assert column("Variant Barcode")[1] is None and StoredCatalogue(Store(), "default").item("0042")


def test_later_rows_of_a_key_fill_only_its_empty_fields(load):
    load("sku,store,name,price\nA,,Bag,34.000000\nB,,Bottle,7\nA,de,Tasche,\nTotal,,,41\n")
    assert (column("name"), column("store"), column("price")) == (["Bag", "Bottle"], ["de", None], [34, 7])


NESTED = [
    {"id": "a", "price": 4.5, "labels": {"brand": "acme"}, "images": [{"url": "a"}], "paths": [["Beauty", "Hair"]]},
    {"id": "b", "price": 6, "labels": None, "images": [], "paths": [["Tools"], ["Hair"]]},
]


@pytest.mark.parametrize("form", ["lines", "wrapped", "parts"])
def test_nested_fields_are_flattened_and_lists_of_objects_are_named(models, tmp_path, form):
    if form == "parts":
        write(tmp_path / "items/_SUCCESS", "")
        write(tmp_path / "items/_committed_123", '{"added": []}')
        for at in (0, 1):
            pq.write_table(pa.Table.from_pylist(NESTED).slice(at, 1), tmp_path / f"items/part-{at}.parquet")
    else:
        text = "\n".join(map(json.dumps, NESTED)) if form == "lines" else json.dumps({"products": NESTED, "total": 2})
        write(tmp_path / "items", text.replace("4.5", '"4.50"'))
    loaded = wordkin.set_items(tmp_path / "items")
    assert loaded["fields"] == {"price": "number", "labels.brand": "text", "paths": "list of text"}
    assert column("paths") == [["Beauty", "Hair"], ["Tools", "Hair"]] and column("price") == [4.5, 6]
    assert "lists of objects: 'images'" in loaded["message"]


@pytest.mark.parametrize(
    ("name", "text", "titles"),
    [
        ("a.csv", '"id";"title"\n"a";"Harbour"\n"b";"The \\"Blue\\" Book"\n', ["Harbour", 'The "Blue" Book']),
        ("a.tsv", 'id\ttitle\na\t"Aurora" lamp\nb\t27" matte\nc\t"Bulb"\n', ['"Aurora" lamp', '27" matte', '"Bulb"']),
        ("a.tsv", 'id\ttitle\tn\na\t"Cut sho\t1\nb\tBulb\t2\nc\t27"\t3\n', ['"Cut sho', "Bulb", '27"']),
        ("a.tsv", 'id\ttitle\na\t"Two\nlines"\nb\t"27"" matte"\n', ["Two\nlines", '27" matte']),
    ],
)
def test_quotation_marks_are_read_as_the_file_uses_them(load, name, text, titles):
    load(text, name)
    assert column("title") == titles


def test_a_workbook_keeps_its_numbers_and_its_texts(load):
    frame = pandas.DataFrame({"sku": [4006381333931, "007"], "price": [1.299, 5], "in_stock": [True, False]})
    frame.to_excel(workbook := io.BytesIO(), index=False, startrow=2)
    assert load(workbook.getvalue(), "upload")["fields"] == {"price": "number", "in_stock": "boolean"}
    assert StoredCatalogue(Store(), "default").item("4006381333931")["fields"]["price"] == 1.299


def test_with_no_header_every_row_is_an_item(load):
    assert load("A1,Mug,\nA2,Hat,\nA3,Pen,sale\nA4,Cup,new\nA5,Bag,new\n", header=False, key_column="1")["items"] == 5


def test_a_row_number_is_no_key_unasked(load):
    text = "id,code,price\n1,X7,5\n2,B2,5\n3,C9,6\n"
    with pytest.raises(wordkin.UnknownColumns, match="'id' counts the rows"):
        load(text)
    assert load(text.replace("code", "sku"))["key_column"] == "sku"
    assert load(text, key_column="id")["key_column"] == "id"


def test_the_schema_outlives_changes_and_copies_until_the_catalogue_is_removed(load, models, tmp_path, monkeypatch):
    text = "code,label,price,size,tags,notes,on\na,Mug,5,38,x y|z,secret,1\n"
    options = {"key_column": "code", "title_column": "label"}
    first = load(text, **options, kinds={"size": "text", "tags": "list", "notes": "skip", "on": "boolean"})
    assert first["fields"] == {
        "label": "text",
        "price": "number",
        "size": "text",
        "tags": "list of text",
        "on": "boolean",
    }
    monkeypatch.setattr(journal, "_MOST_CHANGES", 0)
    wordkin.update_items({"b": {"price": 6}})
    backups.back_up(Store(), backup := Store(tmp_path / "backup"))
    backups.restore(backup, restored := Store(tmp_path / "restored"))
    for store in (models, restored.root):
        later = load('Code,Label,PRICE,size,tags,notes,on\nb,1984,,40,"p, q",secret,0\n', models=store)
        assert later["fields"] == first["fields"] and options.items() <= later.items()
    assert column("tags") == [["p, q"]]
    for table in (text.replace(",5,", ",call us,"), json.dumps({"code": "a", "price": "call us"})):
        with pytest.raises(wordkin.BadInput, match="'call us' in 'price', for the item 'a'"):
            load(table, "upload")
    with pytest.raises(wordkin.BadInput, match="'call us' in 'price'"):
        wordkin.set_items(pandas.DataFrame({"code": ["a"], "price": ["call us"]}))
    assert (
        load(text, kinds={"price": "text", "notes": "text"})["fields"].items()
        >= {"price": "text", "notes": "text"}.items()
    )
    StoredCatalogue(Store(), "default").remove()
    assert load(text, key_column="code")["fields"]["size"] == "number"


VECTORS = {"0101": (1, 0), "0102": (1, 1), "0103": (0, 1)}


def test_keys_that_are_not_the_models_are_refused_or_fail_its_queries(load, models):
    model, text = plant(models, VECTORS), "sku,price\n101.0,1\n102.0,2\n,3\n"
    with pytest.raises(wordkin.BadInput, match=r"such as '101'.*such as '0101'.*`new_ids`"):
        load(text)
    load(text, new_ids=True)
    for options in ({"where": {"price": 2}}, {"fields": ["price"]}):
        with pytest.raises(wordkin.Conflict, match="0 in common"):
            model.neighbors("0101", **options)
    assert words_of(model.neighbors("0101")) == ["0102", "0103"]
    with pytest.raises(wordkin.BadInput, match="spreadsheet"):
        load("sku,price\n4.00638E+12,1\n", new_ids=True)


def test_a_version_that_lacks_the_keys_of_its_catalogue_says_so(load, tmp_path):
    load("sku,price\n101,1\n102,2\n")
    imported = import_file(Store(), "default", write(tmp_path / "vectors.txt", "0101 1 0\n0102 0 1\n"))
    assert imported["notes"][-1]["code"] == "keys_differ" and "such as '0101'" in imported["message"]


def test_a_value_that_no_item_has_gets_the_nearest_ones(load, models):
    model = plant(models, VECTORS)
    load("sku,tags\n0101,Kitchen|wood\n0102,garden\n0103,toys\n")
    for found in (
        model.neighbors("0102", where={"tags": "kitchen"}),
        model.recommend(["0102"], where={"tags": "kitchen"}),
    ):
        assert not found and "No item has 'kitchen' in tags. The nearest: 'Kitchen'" in found.notes[0]["message"]
    wordkin.update_items({"0102": {"tags": ["kitchen"]}})
    assert not model.neighbors("0102", where={"tags": "kitchen"}).notes


def test_sql_joins_a_catalogue(models, tmp_path):
    items, stock = (
        write(tmp_path / "a.csv", "sku,price\n007,$5.50\n008,$6\n"),
        write(tmp_path / "b.csv", "sku,n\n007,3\n"),
    )
    wordkin.set_items(sql=f"SELECT *, n > 0 AS in_stock FROM '{items}' LEFT JOIN '{stock}' USING (sku) ORDER BY sku;")
    assert (column("price"), column("in_stock")) == ([5.5, 6], [True, None])
    for sql, message in [
        ("SELECT nothing", "The `sql` failed"),
        ("SET threads = 1", "gives no rows"),
        ("SELECT 1 AS id WHERE false", "no rows"),
    ]:
        with pytest.raises(wordkin.BadInput, match=message):
            wordkin.set_items(sql=sql)
