"""A real PostgreSQL server of one's own, on loopback."""

import glob
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.harness.processes import free_port


def find_postgres():
    """The folder of its programs: on the PATH, or where Debian puts them."""
    found = shutil.which("pg_ctl") or max(glob.glob("/usr/lib/postgresql/*/bin/pg_ctl"), default=None)
    return found and Path(found).parent


class Postgres:
    def __enter__(self):
        self.folder, self.port = Path(tempfile.mkdtemp()), free_port()
        self.user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        self.url = f"postgresql://wordkin:not-for-logs@127.0.0.1:{self.port}/postgres"
        self._run("initdb", "--username=wordkin", "--auth=trust", "--no-sync", "--encoding=UTF8", "--no-locale")
        self.start()
        return self

    def _run(self, program, *arguments, check=True):
        command = [find_postgres() / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=check, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder}"
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "--options", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--mode=immediate", check=False)

    @contextmanager
    def frozen(self):
        """It still accepts connections, and answers nothing."""
        main = psutil.Process(int((self.folder / "data/postmaster.pid").read_text().split()[0]))
        main.suspend()
        for child in (children := main.children()):
            child.suspend()
        try:
            yield
        finally:
            for process in (*children, main):
                process.resume()

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)
