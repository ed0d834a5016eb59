import os
import re
import subprocess
import sys
from pathlib import Path

from docs import options
from tests.harness.processes import WORDKIN
from wordkin_app.settings import Settings

ROOT = Path(__file__).parent.parent


def test_the_textbook_page_runs_and_says_what_happens(tmp_path):
    page, path = (ROOT / "docs/textbook.md").read_text(), f"{Path(WORDKIN[0]).parent}:{os.environ['PATH']}"
    runners = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}
    trained, vector, contexts, by_hand = (
        subprocess.check_output(
            [*runners[language], code], cwd=tmp_path, env=os.environ | {"PATH": path}, text=True
        ).split()
        for language, code in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL)
    )
    assert (trained[0], len(vector), contexts[::2]) == ("textbook@1", 3, ["read", "drink"])
    assert by_hand[2] == f"{contexts[1]},"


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
            assert not anchor or f"# {anchor.replace('-', ' ')}\n" in linked.read_text().lower(), (page, anchor)
