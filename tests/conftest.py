import os
import re
import secrets
from contextlib import nullcontext

import pytest
from hypothesis import settings

import wordkin
from tests.harness.processes import Server
from tests.harness.seaweed import BUCKET, WEED, Seaweed
from tests.support import COMPASS, plant, write

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")
for name in [name for name in os.environ if name.startswith("WORDKIN_")]:
    del os.environ[name]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Locally a test may skip for want of a program. CI installs them all, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr}"
    return report


@pytest.fixture
def models(tmp_path, monkeypatch):
    """An empty store, which is also the default one."""
    monkeypatch.setenv("WORDKIN_MODELS", str(tmp_path / "models"))
    return tmp_path / "models"


@pytest.fixture
def compass(models):
    return plant(models, COMPASS)


@pytest.fixture
def train(models, tmp_path):
    """`wordkin.train`, which here takes a string as the corpus's text."""

    def train(corpus, **options):
        corpus = write(tmp_path / "corpus.txt", corpus) if isinstance(corpus, str) else corpus
        return wordkin.train(corpus, progress=False, **options)

    return train


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Shared, with Compass as `default`. Tests train under names of their own."""
    with Server(tmp_path_factory.mktemp("server")) as server:
        plant(server.models, COMPASS)
        yield server


@pytest.fixture(scope="session", autouse=True)
def seaweed(request, tmp_path_factory):
    """It starts before the first test if any needs it, so that none has to wait for it."""
    is_needed = any("bucket" in (*test.fixturenames, *re.findall(r"\w+", test.name)) for test in request.session.items)
    with Seaweed(tmp_path_factory.mktemp("seaweed")) if WEED and is_needed else nullcontext() as seaweed:
        yield seaweed


@pytest.fixture
def bucket(seaweed, monkeypatch):
    """The URL of an empty place on a real S3 server, which this process and its children can reach."""
    if not WEED:
        pytest.skip("SeaweedFS is not installed")
    seaweed.wait()
    for name, value in seaweed.env.items():
        monkeypatch.setenv(name, value)
    return f"s3://{BUCKET}/{secrets.token_hex(4)}"
