"""When the server closes a connection, and what it says through a proxy."""

import http.client
import select
import socket
import time
from contextlib import closing, suppress

import httpx2
import pytest

from tests.harness.nginx import NGINX, nginx
from tests.harness.processes import Server

KEY = {"Authorization": "Bearer sesame"}
WHOLE, HALF = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n", b"GET /health HTTP/1.1\r\nHost: loc"


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("impatient"), "--no-trainer", api_key="sesame", body_timeout=1) as server:
        yield server


def test_an_idle_connection_outlasts_the_five_seconds_for_which_clients_keep_theirs(impatient):
    with closing(http.client.HTTPConnection("127.0.0.1", impatient.port)) as connection:
        for pause in (0, 5.5):
            time.sleep(pause)
            connection.request("GET", "/health")
            assert connection.getresponse().read()


@pytest.mark.parametrize(
    "pieces", [[], [HALF], [WHOLE, HALF], [WHOLE + HALF]], ids=["nothing", "half", "half of a second", "pipelined"]
)
def test_a_connection_whose_headers_never_end_is_closed(impatient, pieces):
    with socket.create_connection(("127.0.0.1", impatient.port), timeout=30) as connection:
        for piece in pieces:
            connection.sendall(piece)
            if piece.startswith(WHOLE):
                assert connection.recv(4096).startswith(b"HTTP/1.1 200")
        while connection.recv(4096):
            pass


def test_headers_that_trickle_in_gain_no_time(impatient):
    with socket.create_connection(("127.0.0.1", impatient.port)) as connection, suppress(ConnectionError):
        connection.sendall(HALF)
        for _ in range(300):
            if select.select([connection], [], [], 0.1)[0]:
                break
            connection.sendall(b"a")
        assert connection.recv(1, socket.MSG_DONTWAIT) == b""


@pytest.mark.skipif(not NGINX, reason="nginx is not installed")
@pytest.mark.parametrize(("prefix", "version"), [("", "1.0"), ("/tools/words", "1.0"), ("/words", "1.1")])
def test_a_location_leads_to_what_was_made_under_any_prefix(impatient, prefix, version):
    location = f"location {prefix}/ {{ proxy_pass {impatient.url}/; proxy_http_version {version}; }}"
    with nginx(location) as url, httpx2.Client(base_url=url + prefix, headers=KEY, trust_env=False) as client:
        job = client.post("/train", json={"text": "a b"})
        assert job.url.join(job.headers["location"]) == f"{url}{prefix}/train/{job.json()['id']}"
        imported = client.post("/models/mine/import", content="2 2\na 1 0\nb 0 1\n")
        assert imported.url.join(imported.headers["location"]) == f"{url}{prefix}/models/{imported.json()['model']}"
        assert all(client.get(made.url.join(made.headers["location"])).is_success for made in (job, imported))
