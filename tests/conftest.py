import os

import pytest
from hypothesis import settings

import wordkin
from tests.harness.processes import Server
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
