import json
import re
import stat

import pytest

from tests.harness.processes import Server, wait_for
from tests.support import COMPASS, plant, run, write
from wordkin_app.settings import Settings

ADMIN, READER = "admin-secret", "reader-secret"
OPEN = {"/health", "/ready"}
ADMIN_ONLY = re.compile(r"(PUT|PATCH|DELETE) .*|.* /(train|corpora).*|POST .*/import")


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    limits = {"max_body": "1kB", "max_upload": "5kB"}
    with Server(tmp_path_factory.mktemp("guarded"), "--no-trainer", api_key=ADMIN, read_key=READER, **limits) as server:
        plant(server.models, COMPASS)
        yield server


def routes(server):
    paths = server.get("/openapi.json").json()["paths"]
    found = [(method.upper(), re.sub(r"\{\w+\}", "x", path)) for path, methods in paths.items() for method in methods]
    assert len(found) > 25
    return [(method, path) for method, path in found if path not in OPEN]


def test_every_route_is_guarded(guarded):
    for method, path in routes(guarded):
        keys = [{}, bearer("wrong"), bearer(ADMIN[:-1]), {"Authorization": ADMIN}, bearer(READER), bearer(ADMIN)]
        *strangers, reader, admin = (guarded.http.request(method, path, headers=key).status_code for key in keys)
        assert set(strangers) == {401}, (method, path)
        assert (reader == 403) == bool(ADMIN_ONLY.fullmatch(f"{method} {path}")), (method, path)
        assert reader != 401 and admin not in (401, 403), (method, path)
    assert all(guarded.get(path).status_code == 200 for path in OPEN)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example"},
        {"Host": "127.0.0.1.evil.example:80"},
        {"Origin": "http://evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"X-Forwarded-For": "127.0.0.1"},
        {"Forwarded": "for=unknown"},
    ],
    ids=str,
)
def test_without_a_key_no_page_and_no_proxy_gets_in(server, headers):
    assert {server.http.request(method, path, headers=headers).status_code for method, path in routes(server)} == {403}


def test_the_servers_own_page_gets_in(server):
    for host in (f"localhost:{server.port}", f"[::1]:{server.port}"):
        assert server.get("/models", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200


def test_the_key_command_shows_no_key_that_the_server_refuses(guarded, tmp_path):
    for folder in (guarded.folder, tmp_path):
        refused = run("key", cwd=folder)
        assert refused.returncode and not refused.stdout and "holds no key" in refused.stderr
    assert not (guarded.models / ".api-key").exists() and not (tmp_path / "models").exists()

    write(tmp_path / "models" / ".api-key", "made-earlier")
    with Server(tmp_path, "--no-trainer", api_key=ADMIN):
        assert "was started with WORDKIN_API_KEY" in run("key", cwd=tmp_path).stderr
    Settings(models=tmp_path / "models").note_key_in_use()  # as a server with no such variable does
    assert run("key", cwd=tmp_path).stdout.strip() == "made-earlier"


def test_bound_wider_it_makes_a_private_key_and_can_allow_public_reads(tmp_path):
    with Server(tmp_path, "--no-trainer", "--host", "0.0.0.0") as server:
        key = run("key", cwd=tmp_path).stdout.strip()
        refused = server.get("/models")
        assert refused.status_code == 401 and "wordkin key" in refused.json()["detail"]
        assert server.get("/models", headers=bearer(key)).status_code == 200
    assert stat.S_IMODE((server.models / ".api-key").stat().st_mode) == 0o600
    assert "wordkin key" in server.log.read_text() and key not in server.log.read_text()
    with Server(tmp_path, "--no-trainer", public_reads=True) as server:
        assert [server.get(path).status_code for path in ("/models", "/train", "/models/x/export")] == [200, 401, 401]


@pytest.mark.parametrize(
    "name", ["../private.txt", "{folder}/private.txt", "link", "file:///private.txt", ".hidden", "a\0b", "", "x" * 999]
)
def test_a_corpus_name_cannot_leave_its_folder(server, name):
    private = write(server.folder / "private.txt", "private words")
    if not (server.folder / "corpora/link").is_symlink():
        (server.folder / "corpora/link").symlink_to(private)
    assert server.post("/train", json={"corpus": name.format(folder=server.folder)}).status_code in (404, 422)
    assert server.get("/corpora/link").status_code == server.put("/corpora/..%2Fprivate.txt").status_code == 404
    assert "link" not in server.get("/corpora").text and private.read_text() == "private words"


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_past_its_limit_is_refused_and_nothing_is_lost(guarded, chunked):
    def send(method, path, size):
        return guarded.http.request(
            method, path, content=iter([b" " * size]) if chunked else b" " * size, headers=bearer(ADMIN)
        )

    assert send("PUT", "/corpora/a", 5000).is_success
    for method, path, size, setting in [
        ("PUT", "/corpora/a", 5001, "MAX_UPLOAD"),
        ("POST", "/vectors", 1001, "MAX_BODY"),
    ]:
        response = send(method, path, size)
        assert response.status_code == 413 and setting in response.json()["detail"]
    assert {path.stat().st_size for path in (guarded.folder / "corpora").iterdir()} == {5000}


def test_logs_and_metrics_hold_ids_and_routes_but_no_keys_or_words(guarded):
    response = guarded.get("/vector/confidential", headers=bearer(ADMIN) | {"X-Request-ID": "trace-7"})
    assert response.headers["x-request-id"] == "trace-7"
    wait_for(lambda: "trace-7" in guarded.log.read_text())
    (line,) = [entry for entry in map(json.loads, guarded.log.read_text().splitlines()) if entry.get("id") == "trace-7"]
    assert (line["route"], line["status"]) == ("/vector/{word}", 404)
    everything = guarded.log.read_text() + guarded.get("/metrics", headers=bearer(READER)).text
    assert "wordkin_jobs_active" in everything and not re.search("confidential|secret", everything)
