"""A real nginx of one's own, on loopback, in front of a test's server."""

import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.harness.processes import free_port, wait_for

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def nginx(locations):
    """Yields its URL. It is one process of the test's own account, so only what it sends tells it from a local client."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        paths = " ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
        (config := Path(folder, "nginx.conf")).write_text(
            f"daemon off; master_process off; pid {folder}/pid; events {{}} "
            f"http {{ access_log off; {paths} server {{ listen 127.0.0.1:{port}; {locations} }} }}"
        )
        with subprocess.Popen([NGINX, "-e", "stderr", "-p", folder, "-c", config]) as process:
            try:
                wait_for(lambda: _is_listening(port), 30)
                yield f"http://127.0.0.1:{port}"
            finally:
                process.terminate()
