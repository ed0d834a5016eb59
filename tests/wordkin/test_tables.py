"""A random table, written in a random ordinary way, reads back as it was."""

import csv
import gzip
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import write
from wordkin.options import TableOptions
from wordkin.tables import reader
from wordkin.text import packing

NAMES = ["user", "Item Name", "text", "at"]
ids = st.from_regex(r"[A-Za-z0-9][A-Za-z0-9._/-]{0,5}", fullmatch=True).filter(lambda cell: cell != "NULL")
prose = st.text("abé한 ,;|\"'\n", max_size=12).map(lambda text: f"a{text}z")
rows = st.lists(st.tuples(ids, ids | st.none(), prose, ids), min_size=1, max_size=12)


@st.composite
def saved(draw, table):
    kind = draw(st.sampled_from([",", ",", ";", "\t", "|", "jsonl", "json", "parquet"]))
    records = [dict(zip(NAMES, row, strict=True)) for row in table]
    if kind == "parquet":
        pq.write_table(pa.Table.from_pylist(records), buffer := io.BytesIO())
        return buffer.getvalue()
    if kind == "json":
        text = json.dumps(records, indent=draw(st.sampled_from([None, 2])), ensure_ascii=draw(st.booleans()))
    elif kind == "jsonl":
        text = "\n".join(map(json.dumps, records))
    else:
        titles = draw(st.sampled_from([[], [["Export"]], [["Clicks for March", "", "", ""], []]]))
        quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
        writer = csv.writer(out := io.StringIO(), delimiter=kind, quoting=quoting, lineterminator="\n")
        writer.writerows([*titles, [draw(st.sampled_from([str, str.upper]))(name) for name in NAMES]])
        for row in table:
            writer.writerows([row, []] if draw(st.integers(0, 9)) == 0 else [row])
        text = out.getvalue().removesuffix(draw(st.sampled_from(["", "\n"])))
    data = text.replace("\n", draw(st.sampled_from(["\n", "\r\n"]))).encode(
        draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
    )
    return gzip.compress(data) if draw(st.booleans()) else data


@settings(max_examples=300)
@given(st.data(), rows, st.sampled_from([["text"], ["user", "item_name"], NAMES]), st.sampled_from([7, 50, 1 << 20]))
def test_a_table_reads_back_as_it_was(tmp_path_factory, data, table, wanted, block):
    path = write(tmp_path_factory.getbasetemp() / "table", data.draw(saved(table)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packing, "BLOCK", block)
        patch.setattr(reader, "_HEAD", 300)  # so that rows straddle the blocks after it
        for member in packing.members(path):
            opened = reader.open_table(member, TableOptions(), wanted)
            places = opened.find(wanted)
            batches = [[column.to_pylist() for column in batch] for batch in opened.read(places)]
    found = [tuple(cell or None for cell in row) for batch in batches for row in zip(*batch, strict=True)]
    assert found == [tuple(row[place] for place in places) for row in table]
