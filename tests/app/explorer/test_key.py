"""The key, and the API page that shares it."""

import json

import pytest
from selenium.webdriver import Keys

from tests.harness.nginx import NGINX, nginx
from tests.harness.processes import Server
from tests.support import COMPASS, plant


def test_the_key_is_asked_for_kept_and_shared_with_the_api_page(page, tmp_path):
    with Server(tmp_path, "--no-trainer", api_key="sesame", read_key="reader") as server:
        plant(server.models, COMPASS)
        page.open(server.url)
        page.field("Key")
        assert "refused" not in page.text() and page.violations() == []
        page.click("Cancel")
        page.expect("Bearer KEY", "[role=alert]")
        page.click("Versions")
        for key, outcome in (("wrong", "That key was refused"), ("reader", "default@1")):
            page.fill("Key", key + Keys.ENTER)
            page.expect(outcome)
        page.click("Train")
        page.expect("That key is read-only")
        page.fill("Key", "sesamy" + Keys.ENTER)
        page.expect("That key was refused")
        page.click("Cancel")
        page.click("Versions")  # the read key still works
        page.expect("5 words of dim 2")
        assert not page.texts("dialog")
        page.click("Key")
        page.fill("Key", "sesame" + Keys.ENTER)
        page.until(lambda: not page.texts("dialog"))
        page.click("Train")
        page.expect("No jobs yet")

        page.open(f"{server.url}/docs")
        page.until(lambda: page.run("return document.querySelector('[data-path=\"/analogy\"]')")).click()
        page.expect('"a": "west"')
        page.click("Try it out")
        page.click("Execute")
        page.expect('"model": "default@1"', ".live-responses-table")


@pytest.mark.skipif(not NGINX, reason="nginx is not installed")
def test_under_a_prefix_the_api_page_sends_the_key_only_there_and_can_forget_it(page, tmp_path):
    def execute(outcome):
        page.click("Execute")
        page.expect(outcome, ".live-responses-table")

    with Server(tmp_path, "--no-trainer", api_key="sesame") as server:
        plant(server.models, COMPASS)
        with nginx(" ".join(f"location /{prefix}/ {{ proxy_pass {server.url}/; }}" for prefix in ("a", "b"))) as url:
            page.open(f"{url}/a/docs")
            page.fill("Key", "sesame" + Keys.ENTER)
            page.until(lambda: not page.texts("dialog"))
            page.until(lambda: page.run("return document.querySelector('[data-path=\"/analogy\"]')")).click()
            page.expect('"a": "west"')
            page.click("Try it out")
            execute('"model": "default@1"')
            assert page.text(".request-url pre") == f"{url}/a/analogy"

            page.click("Key")
            page.click("Forget the key")
            execute("Bearer KEY")
            assert "sesame" not in page.run("return Object.values(sessionStorage)")
            page.fill("Key", "sesame" + Keys.ENTER)
            page.until(lambda: not page.texts("dialog"))
            execute('"model": "default@1"')

            page.open(f"{url}/b/#/versions")  # which could be another server
            page.field("Key")
            page.open(f"{url}/a/#/versions")
            page.expect("default@1")


def test_the_api_pages_bodies_work_as_they_stand(page, odd):
    def example(path):
        block = f".opblock-post:has([data-path='{path}'])"
        page.until(lambda: page.run("return document.querySelector(arguments[0])", f"{block} button")).click()
        return page.until(lambda: '"string"' not in (text := page.text(f"{block} .body-param__example")) and text)

    page.open(f"{odd.url}/docs")
    for path in ("/vectors", "/neighbors", "/recommend", "/similarity", "/odd-one-out", "/v1/embeddings", "/evaluate"):
        assert odd.post(path, json=json.loads(example(path))).status_code == 200, path
