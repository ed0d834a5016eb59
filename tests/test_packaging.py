import re
import subprocess
import sys
import tomllib
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.harness.processes import Server
from tests.support import SENTENCE, write

ROOT = Path(__file__).parent.parent
DECLARED = list(map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]))


def needed(requirements, found):
    """Adds what an install of `requirements` would bring, as pairs of a name and an extra."""
    for requirement in requirements:
        for extra in {"", *requirement.extras}:
            if (key := (canonicalize_name(requirement.name), extra)) not in found:
                found.add(key)
                own = map(Requirement, metadata.requires(requirement.name) or ())
                needed([r for r in own if not r.marker or r.marker.evaluate({"extra": extra})], found)
    return found


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    return next(folder.glob("*.whl"))


def test_the_wheel_has_no_top_level_name_but_its_own(wheel):
    names = {name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert names == {"wordkin", "wordkin_app", "wordkin_trainer"}


def test_the_wheel_works_with_its_declared_dependencies_alone_beside_a_users_own_app(wheel, tmp_path):
    venv.create(tmp_path / "venv")
    python, packages = tmp_path / "venv/bin/python", next(tmp_path.glob("venv/lib/*/site-packages"))
    subprocess.run(
        [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel], check=True
    )
    for distribution in (metadata.distribution(name) for name, _ in needed(DECLARED, set())):
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            if not (packages / top).exists():
                (packages / top).symlink_to(distribution.locate_file(top))
    assert subprocess.run([python, "-c", "import scipy"], capture_output=True).returncode == 1

    for own in ("app", "trainer"):
        write(tmp_path / f"theirs/{own}/__init__.py", "raise SystemExit('the wrong package')")
    write(tmp_path / "corpora/log.csv", "user,sku,at\n1,b,2024-01-02\n1,a,2024-01-01\n")
    server = Server(tmp_path, command=(tmp_path / "venv/bin/wordkin", "serve"))
    server.env["PYTHONPATH"] = str(tmp_path / "theirs")
    with server:
        assert server.train(text=SENTENCE)["live"]
        assert server.train(model="log", corpus="log.csv", session_column="user", item_column="sku", time_column="at")[
            "live"
        ]
        assert server.get("/vector/juice").is_success and server.get("/static/views/explore.js").is_success
        assert server.get("/models/default/export?format=parquet").is_success
    assert list(packages.glob("wordkin_trainer/engines/cpu/__pycache__/*.nbi"))


def test_every_library_that_the_source_imports_is_declared():
    sources = [path for folder in ("wordkin", "app", "trainer") for path in (ROOT / folder).rglob("*.py")]
    imported = {
        name
        for path in sources
        for name in re.findall(r"^ *(?:import|from(?=.* import )) (\w+)", path.read_text(), re.M)
    }
    optional = {"gensim", "kiwipiepy", "sklearn", "triton", "wordkin", "wordkin_app", "wordkin_trainer"}
    assert imported - optional - sys.stdlib_module_names == {r.name.replace("-", "_") for r in DECLARED} - {
        "fastapi_offline",
        "plotly",
    }


def test_the_lock_file_has_an_allowed_version_of_every_dependency():
    locked = dict(line.split("==") for line in (ROOT / "requirements.lock").read_text().split())
    locked = {canonicalize_name(name): version for name, version in locked.items()}
    assert all(locked[requirement.name] in requirement.specifier for requirement in DECLARED)
    assert all("requirements.lock" in (ROOT / name).read_text() for name in ("Makefile", "Dockerfile", ".dockerignore"))
