"""A server with no key takes orders only from its own account and root, and through no proxy that it can detect."""

import json
import os
import pwd
import socket
import subprocess
import sys

import httpx2
import pytest

from tests.app.test_access import ADMIN_ONLY, routes
from tests.harness.nginx import NGINX, nginx
from wordkin_app.api import socket_owner
from wordkin_app.api.access import Access, Permission
from wordkin_app.settings import Settings

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who owns a connection")
NOBODY = pwd.getpwnam("nobody").pw_uid

# It becomes `nobody` once it has imported everything, as that account may not be able to read this Python.
AS_NOBODY = f"""
import encodings.idna, http.client, json, os, sys
os.setuid({NOBODY})
connection = http.client.HTTPConnection(sys.argv[1], int(sys.argv[2]))
for method, path in json.loads(sys.argv[3]):
    connection.request(method, path)
    (response := connection.getresponse()).read()
    print(response.status)
"""


def statuses_for_nobody(host, port, requests):
    """All on one connection."""
    as_root = [] if os.geteuid() == 0 else ["sudo", "-n"]
    if as_root and subprocess.run("sudo -n true", shell=True, capture_output=True).returncode:
        pytest.skip("needs root or sudo, to be a second account")
    command = [*as_root, sys.executable, "-c", AS_NOBODY, host, str(port), json.dumps(requests)]
    return list(map(int, subprocess.check_output(command).split()))


def is_owners_only(method, path):
    return bool(ADMIN_ONLY.fullmatch(f"{method} {path}")) or path.endswith("/export")


@pytest.mark.parametrize("host", ["127.0.0.1", "::ffff:127.0.0.1"])
def test_another_account_may_only_query(server, host):
    requests = routes(server)
    for request, status in zip(requests, statuses_for_nobody(host, server.port, requests), strict=True):
        assert (status == 403) == is_owners_only(*request), request
    assert httpx2.get(f"http://{f'[{host}]' if ':' in host else host}:{server.port}/train", trust_env=False).is_success


@pytest.mark.skipif(not NGINX, reason="nginx is not installed")
def test_a_plain_proxys_clients_may_only_query(server):
    with nginx(f"location / {{ proxy_pass {server.url}; }}") as url, httpx2.Client(trust_env=False) as client:
        for method, path in routes(server):
            response = client.request(method, url + path)
            assert (response.status_code == 403) == is_owners_only(method, path), (method, path)
        assert "WORDKIN_API_KEY" in client.get(f"{url}/train").json()["detail"]


@pytest.mark.parametrize("missing", ["_ask_kernel", "_search_tables"])
@pytest.mark.parametrize(
    ("listening", "dialled"), [("127.0.0.1", "127.0.0.1"), ("127.0.0.1", "::ffff:127.0.0.1"), ("::1", "::1")]
)
def test_a_connection_has_an_owner_until_its_client_closes_it(monkeypatch, missing, listening, dialled):
    """Linux lists a closed socket as root's, so a stranger could otherwise send an order and hang up."""
    monkeypatch.setattr(socket_owner, missing, lambda *_: None)
    family = socket.AF_INET6 if ":" in listening else socket.AF_INET
    with socket.create_server((listening, 0), family=family) as listener:
        client = socket.create_connection((dialled, listener.getsockname()[1]))
        with client, listener.accept()[0] as accepted:
            ends = {"client": accepted.getpeername()[:2], "server": accepted.getsockname()[:2]}
            assert socket_owner.client_uid(**ends) == os.geteuid()
            client.close()
            assert socket_owner.client_uid(**ends) is None
            scope, headers = ends | {"http_version": "1.1", "path": "/train"}, {b"host": b"localhost"}
            refusal = Access(Settings()).refusal(Permission.ADMIN, scope, headers)
            assert refusal.status_code == 403 and b"WORDKIN_API_KEY" in refusal.body
            assert Access(Settings()).refusal(Permission.READ, scope, headers) is None
