import json
import os
import re
import subprocess
import sys
from itertools import cycle, permutations
from pathlib import Path

import pyarrow.parquet

from docs import options
from tests.harness.processes import WORDKIN, Server
from tests.support import as_text, browsing, shelves, topical
from wordkin.store import backups
from wordkin.store.registry import Store
from wordkin_app.settings import Settings

ROOT = Path(__file__).parent.parent


def run_page(name, folder, address=""):
    """What each of its blocks of commands or Python prints."""
    page, path = (ROOT / name).read_text(), f"{Path(WORDKIN[0]).parent}:{os.environ['PATH']}"
    runners = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}
    return [
        subprocess.check_output(
            [*runners[language], code.replace("localhost:8000", address)],
            cwd=folder,
            env=os.environ | {"PATH": path},
            text=True,
        )
        for language, code in re.findall(r"```(sh|python)\n(.*?)```", page, re.DOTALL)
    ]


def test_the_guide_for_a_shop_runs(tmp_path):
    colours = {"22423": "TALL", "22699": "ROSES", "22697": "GREEN", "22698": "PINK"}
    teacups = cycle(permutations(colours, 3))  # every tenth order
    rows = [
        f"{at},{item},{1291191960 + 60 * at},{at % 300}\n".replace("a1i0", "85123A")
        for at, items in enumerate(browsing(3000))
        for item in (items if at % 10 else next(teacups))
    ]
    for name, part in {"orders.csv": rows[:-2000], "this-week.csv": rows[-2000:]}.items():
        (tmp_path / name).write_text("invoice,sku,at,customer\n" + "".join(part))
    products = "".join(f"{sku},{colour} REGENCY TEACUP,3,True\n" for sku, colour in colours.items())
    (tmp_path / "products.csv").write_text(shelves().replace("a1i0", "85123A") + products)
    with Server(tmp_path, "--no-trainer") as server:
        printed = run_page("docs/recommending.md", tmp_path, server.url)
    loaded, trained, similar, asked, python, served, with_new, _, weekly, rolled_back, customers, for_you = printed
    assert "244 items" in loaded and trained.startswith("shop@1 is live.") and "plain counts" in trained
    assert (similar.count("kind1 thing"), asked.count("REGENCY TEACUP")) == (3, 2)
    assert all(line.split()[0] in python for line in asked.splitlines()) and "22698" not in served
    assert json.loads(served)["results"][0]["fields"] == {"title": "GREEN REGENCY TEACUP"}
    assert re.search(r"^24001 .* BLUE REGENCY TEACUP AND SAUCER +\(new\)$", with_new, re.MULTILINE)
    assert pyarrow.parquet.read_table(tmp_path / "similar.parquet").num_rows == 245 * 20
    assert "hit rate@10" in weekly and "shop@2 is live." in weekly and rolled_back.startswith("shop@1 is live.")
    assert "neither had seen" in weekly and "shop@3 is live." in customers and "customer's history" in customers
    assert pyarrow.parquet.read_table(tmp_path / "for-you.parquet").num_rows == 300 * 10
    assert "85123A" in for_you.splitlines()[1]


def test_the_guide_for_site_search_runs(tmp_path):
    lines = [
        [f"topic{'abcdefghij'[int(word[1])]}{word[3:].replace('1', 's').replace('0', '')}" for word in line]
        for line in topical(topics=10, size=2)
    ]
    lines[5] = []
    (tmp_path / "documents.txt").write_text(as_text(lines))
    *_, printed = run_page("docs/site-search.md", tmp_path)
    assert "topica => topica, topicas" in (tmp_path / "synonyms.txt").read_text()
    # The engine's best comes first. Only the vectors can have found the rest, which are on the query's topic.
    first, *rest = json.loads(printed)
    assert first == 0 and len(rest) == 9 and {lines[at][0][:6] for at in rest if at != 5} == {lines[0][0][:6]}


def test_the_guide_for_studying_a_corpus_runs(tmp_path):
    topics = [["oil", "gas", "coal"], ["weapons", "military", "nuclear"], ["peace", "freedom", "justice", "and"]]
    for period, home in (("early", 1), ("late", 0)):  # `energy` moves from one topic to another
        names = {f"t{at}w{place}": word for at, words in enumerate(topics) for place, word in enumerate(words)}
        lines = topical(8000, topics=8, seed=home)
        names[f"t{home}w14"] = "energy"
        (tmp_path / f"{period}.txt").write_text(as_text([names.get(word, word) for word in line] for line in lines))
    _, lexicon, axis, periods, seeds, in_spacy, accuracy = run_page("docs/studying.md", tmp_path)
    assert all(word.startswith(("t0", "energy")) for word in lexicon.split()[::2])
    nuclear, oil, justice = map(float, axis.split()[1::2])
    assert nuclear > oil > justice and re.search(r"energy +[\d.]+\* .* t1w\d+ .* t0w\d+", periods)
    assert float(seeds.split()[0]) > 0.6 and in_spacy == "[True, True, True]\n" and 0.3 < float(accuracy) < 0.7


def test_the_textbook_page_runs_and_says_what_happens(tmp_path):
    trained, vector, contexts, by_hand = map(str.split, run_page("docs/textbook.md", tmp_path))
    assert (trained[0], len(vector), contexts[::2]) == ("textbook@1", 3, ["read", "drink"])
    assert by_hand[2] == f"{contexts[1]},"


def test_the_job_with_no_disk_trains_against_the_gate(tmp_path, bucket, train, models):
    train(text := as_text(topical()), model="news", dim=16)
    backups.back_up(Store(models), bucket)
    (tmp_path / "this-week.txt").write_text(text)
    (job,) = re.findall(r"```sh\n.*?```", (ROOT / "docs/deploying.md").read_text(), re.DOTALL)
    (tmp_path / "job.md").write_text(job.replace("s3://my-bucket/wordkin", bucket))
    assert "news@2 is stored, but not live" in run_page(tmp_path / "job.md", tmp_path)[0]  # its dim differs
    assert backups.verify(bucket) == {"versions": 2, "catalogues": 0, "faults": []}


def test_the_options_page_is_current():
    assert (ROOT / "docs/options.md").read_text() == options.page()


def test_every_setting_is_documented():
    page = (ROOT / "docs/operating.md").read_text()
    assert [name for name in Settings.model_fields if f"`WORDKIN_{name.upper()}`" not in page] == []


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), (page, target)
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings], (page, anchor)
