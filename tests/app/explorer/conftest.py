"""The explorer is tested in real Chromium, Firefox and WebKit."""

import numpy as np
import pytest

import wordkin
from tests.app.explorer.data import NAMES, shop_catalogue, shop_log
from tests.harness import browsers
from tests.harness.processes import Server
from tests.support import LOG, plant, topical, write


@pytest.fixture(scope="package", params=browsers.PROGRAMS)
def open_browser(request):
    if not browsers.is_installed(request.param):
        pytest.skip(f"needs {' and '.join(browsers.PROGRAMS[request.param])}")
    with browsers.browser(request.param) as page:
        yield page


@pytest.fixture
def page(open_browser):
    yield open_browser
    open_browser.leave()


@pytest.fixture(scope="package")
def open_chromium():
    if not browsers.is_installed("chromium"):
        pytest.skip("needs Chromium, which alone can pass for a phone, change its theme or lose its network")
    with browsers.browser("chromium") as page:
        yield page


@pytest.fixture
def chromium(open_chromium):
    yield open_chromium
    open_chromium.emulate()
    open_chromium.leave()


@pytest.fixture(scope="package")
def odd(tmp_path_factory):
    """`odd` has strange keys, positions and subwords. `titled` is a shop. Tests leave both as they are."""
    with Server(folder := tmp_path_factory.mktemp("odd"), "--no-trainer", "--default-model", "odd") as server:
        lines = [[NAMES.get(word, word) for word in line] for line in topical(5000)]
        checks = [{"word": "t0w1", "neighbors": [near], "k": 14, "floor": 0.5} for near in ("t2w1", "t0w2")]
        for seed, more in ((1, {}), (2, {"checks": checks, "promote": "never"})):
            wordkin.train(
                lines, "odd", server.models, False, seed=seed, positional=True, subwords=True, epochs=15, **more
            )
        wordkin.set_items(write(folder / "items.csv", shop_catalogue()), model="titled", models=server.models)
        for days in (20, 30):
            log = write(folder / "log.csv", shop_log(days))
            wordkin.train(log, "titled", server.models, False, time_column="time", customer_column="customer", **LOG)
        plain = {"kingdom": (1, 0), "new_york": (0, 1), "film": (1, 1), "sci": (2, 1), "fi": (1, 2)}
        plant(server.models, plain, "plain")
        spread = np.random.default_rng(0).normal(size=(600, 8))
        plant(server.models, {f"a_rather_long_key_number_{at}": row for at, row in enumerate(spread)}, "lengthy")
        server.put("/models/odd/aliases/staging", json={"version": 2})
        yield server
