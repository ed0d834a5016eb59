import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import pandas
import polars
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

import wordkin
from tests.support import write
from wordkin.catalogue import journal
from wordkin.errors import Damaged
from wordkin.store import backups
from wordkin.store.catalogues import StoredCatalogue
from wordkin.store.registry import Store

ITEMS = {
    "007": {"title": "Mug, blue", "price": 2.5, "in_stock": True, "tags": ["cup", "blue"], "zip": "01234"},
    "7": {"title": "Pot | Big", "price": 1200, "in_stock": False, "tags": ["pot"], "zip": "99999"},
    "1.50": {"title": None, "price": None, "in_stock": None, "tags": None, "zip": None},
}
ROWS = [{"sku": key, **fields} for key, fields in ITEMS.items()]
CLEAN = 'sku,title,price,in_stock,tags,zip\n007,"Mug, blue",2.5,true,cup|blue,01234\n7,Pot | Big,1200,false,pot,99999\n1.50,,,,,\n'
SAVED = {
    "clean.csv": CLEAN,
    "excel.csv": "\ufeffMy shop;;\r\n\r\nSKU;title;price;in_stock;tags;zip\r\n007;Mug, blue;2,5;TRUE;cup|blue;01234\r\n\r\n"
    "7;Pot | Big;1.200,00;FALSE;pot;99999\r\n1.50;;#N/A;;;\r\n;;;;;\r\n",
    "thousands.tsv": "sku\ttitle\tprice\tin_stock\ttags\tzip\n007\tMug, blue\t2.50\tYes\tcup|blue\t01234\n"
    "7\tPot | Big\t1,200.00\tNo\tpot\t99999\n1.50\tNULL\n",
    "pandas.csv": pandas.DataFrame(ROWS).to_csv(),
    "twice.csv": CLEAN + CLEAN,
    "rows.jsonl": "".join(json.dumps(row) + "\n" for row in ROWS).replace('"1.50"', "1.50"),
}


def stored(keys=ITEMS):
    catalogue = StoredCatalogue(Store(), "default").require()
    return {key: catalogue.get(key) for key in keys}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_as_people_save_it_gives_the_same_items(models, tmp_path, name):
    assert wordkin.set_items(write(tmp_path / name, SAVED[name]), "sku")["items"] == 3
    assert json.dumps(stored()) == json.dumps(ITEMS)


@pytest.mark.parametrize("kind", ["pandas", "indexed", "polars", "parquet"])
def test_typed_tables_keep_their_types(models, tmp_path, kind):
    frame = polars.DataFrame(ROWS).with_columns(polars.col("price").cast(polars.Float32))
    frame.write_parquet(tmp_path / "items.parquet")
    tables = {"pandas": pandas.DataFrame(ROWS), "polars": frame, "parquet": tmp_path / "items.parquet"}
    wordkin.set_items(tables.get(kind, tables["pandas"].set_index("sku")))
    assert json.dumps(stored()) == json.dumps(ITEMS)


def test_a_json_field_that_only_a_late_row_has_is_kept(models, tmp_path):
    rows = [{"id": at} for at in range(3000)] + [{"id": "late", "sizes": [38, 39.5], "code": 2**60}]
    wordkin.set_items(write(tmp_path / "items.json", json.dumps(rows)))
    assert stored(["late"]) == {"late": {"sizes": [38, 39.5], "code": str(2**60)}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows"),
        ("sku,price\n", "no row"),
        ("code,price\na,1\n", "Name the key_column"),
        ("sku,price\na,1\nb,cheap\n", "'cheap' in 'price', for the item 'b'"),
        ("sku,price,price\na,1,2\n", "2 columns named 'price'"),
        ("sku;price\na;1,200\nb;7\n", "thousands or decimals"),
        ('{"sku": "a", "price": [1]}\n', "a field of number"),
    ],
)
def test_a_bad_table_is_refused_and_loses_nothing(models, tmp_path, text, cause):
    wordkin.set_items(write(tmp_path / "items.csv", CLEAN))
    with pytest.raises(wordkin.BadInput, match=cause):
        wordkin.set_items(write(tmp_path / "bad.csv", text))
    assert stored() == ITEMS


def test_a_cell_that_makes_numbers_text_is_named(models, tmp_path):
    rows = "".join(f"{at},{at}.5,1.5E+0{at % 9}\n" for at in range(50))
    loaded = wordkin.set_items(write(tmp_path / "items.csv", f"sku,price,weight\n{rows}x,5 EUR,1\n"))
    assert loaded["fields"] == {"price": "text", "weight": "number"} and "'5 EUR'" in loaded["message"]


def test_a_column_that_cannot_be_a_field_is_left_out_and_named(models, tmp_path):
    loaded = wordkin.set_items(write(tmp_path / "items.csv", 'sku,$or,"Price\n(EUR)"\na,1,2\n'))
    assert loaded["fields"] == {"Price (EUR)": "number"} and "'$or'" in loaded["message"]


def test_a_change_is_whole_or_nothing(models, tmp_path):
    wordkin.set_items(write(tmp_path / "items.csv", CLEAN))
    with pytest.raises(wordkin.BadInput, match="'price' is a field of number"):
        wordkin.update_items({"007": {"price": 1}, "7": {"price": "cheap"}})
    assert stored() == ITEMS


VALUES = st.sampled_from(
    [None, 0, 2.5, 1e300, "", "sale", True, False, [], ["x"], ["x", "y"], [1, 2.5], [None], [[]], {}]
)
CHANGES = st.dictionaries(
    st.sampled_from("abcd"), st.none() | st.dictionaries(st.sampled_from(["p", "q", "old"]), VALUES), min_size=1
)


class Changes(RuleBasedStateMachine):
    """Whatever is accepted reads back as a dictionary would have it, and whatever is refused changes nothing."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.store, self.backup = (Store(Path(self.folder.name, name)) for name in ("store", "backup"))
        self.items = {"a": {"big": 1e300, "old": ["x", None]}, "b": {"big": 1, "old": []}}  # which no change could set
        wordkin.set_items(
            polars.DataFrame([{"id": key, **fields} for key, fields in self.items.items()]), models=self.store.root
        )
        self.reopen()

    @rule(changes=CHANGES, merges=st.booleans())
    def change(self, changes, merges):
        try:
            with patch.object(journal, "_MOST_CHANGES", 0 if merges else 1000):
                wordkin.update_items(changes, models=self.store.root)
        except wordkin.BadInput:
            return
        for key, fields in changes.items():
            self.items[key] = None if fields is None else (self.items.get(key) or {}) | fields

    @rule()
    def reopen(self):
        self.reader = StoredCatalogue(self.store, "default")

    @rule()
    def back_up_and_rewind(self):
        kinds = self.reader.require().kinds
        backups.back_up(self.store, self.backup)
        backups.restore(self.backup, self.store, rewind=True)
        assert self.reader.require().kinds == kinds

    @invariant()
    def reads_back(self):
        catalogue = self.reader.require()
        assert len(catalogue) == sum(fields is not None for fields in self.items.values())
        for key, fields in self.items.items():
            assert catalogue.get(key) == (None if fields is None else dict.fromkeys(catalogue.kinds) | fields)
        assert len(list(self.store.root.glob("default/items/*.arrow"))) == 1

    def teardown(self):
        self.folder.cleanup()


TestChanges = Changes.TestCase
TestChanges.settings = settings(max_examples=30, stateful_step_count=20)


def test_a_field_that_has_held_an_empty_list_takes_only_lists(models, tmp_path):
    wordkin.set_items(write(tmp_path / "items.csv", "sku,price\na,1\nb,2\n"))
    wordkin.update_items({"a": {"tags": []}})
    with pytest.raises(wordkin.BadInput, match="'tags' is a field of lists"):
        wordkin.update_items({"b": {"tags": "sale"}})
    wordkin.update_items({"b": {"tags": [38]}, "a": {"price": 5}})
    assert stored("ab") == {"a": {"price": 5, "tags": []}, "b": {"price": 2, "tags": [38]}}


def test_a_change_for_a_mistyped_model_is_refused_and_a_catalogue_with_no_version_is_listed(models, tmp_path):
    wordkin.set_items(write(tmp_path / "items.csv", CLEAN), model="shop")
    with pytest.raises(wordkin.NotFound, match="The store has: shop"):
        wordkin.update_items({"7": {"price": 1}}, "shpo")
    assert [(entry["name"], entry["total"]) for entry in Store().listing()["models"]] == [("shop", 0)]
    assert os.listdir(models) == ["shop"]


def test_half_a_change_is_passed_over_and_then_cut_off(models, tmp_path):
    wordkin.set_items(write(tmp_path / "items.csv", CLEAN))
    with (models / "default/items/journal.jsonl").open("a") as file:
        file.write('{"checksum": "01234567","items":{"007": {"pri')
    assert stored() == ITEMS
    wordkin.update_items({"7": None})
    assert stored() == ITEMS | {"7": None}


def test_a_table_that_is_cut_short_is_reported(models, tmp_path):
    wordkin.set_items(write(tmp_path / "items.csv", CLEAN))
    (table,) = models.glob("default/items/*.arrow")
    table.chmod(0o644)
    os.truncate(table, 100)
    with pytest.raises(Damaged, match="load it again"):
        stored()


def test_a_killed_replacement_leaves_the_old_catalogue_or_the_new(models, tmp_path):
    for name in "12":
        write(tmp_path / f"{name}.csv", "sku,n\n" + "".join(f"{at},{name}\n" for at in range(2000)))
    script = "import wordkin\nwhile 1:\n for n in '12': wordkin.set_items(n + '.csv'); print(flush=True)"
    for delay in (0, 0.003, 0.007, 0.011, 0.02):
        with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, stdout=subprocess.PIPE) as writer:
            writer.stdout.readline()
            deadline = time.monotonic() + delay
            while time.monotonic() < deadline:
                assert stored(["0"])["0"]["n"] in (1, 2)
            writer.send_signal(signal.SIGKILL)
        first, last = stored(["0", "1999"]).values()
        assert first == last and first["n"] in (1, 2)
