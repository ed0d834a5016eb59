"""Real Wordkin processes, for the benchmarks, the trials and the tests."""

import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx2
import psutil

WORDKIN = [str(Path(sys.executable).with_name("wordkin"))]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=90, every=0.02):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still waiting after {seconds} s")
        time.sleep(every)
    return value


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


class Service:
    """A process that works in `folder`, with its store in `folder/models`. `env` has settings without `WORDKIN_`."""

    def __init__(self, folder, command, **env):
        self.folder, self.command, self.models = Path(folder), command, Path(folder) / "models"
        self.log = self.folder / f"{free_port()}.log"
        self.env = os.environ | {
            f"WORDKIN_{name.upper()}": str(value) for name, value in {"models": self.models, **env}.items()
        }

    def start(self):
        with self.log.open("ab") as log:
            self.process = psutil.Popen(
                self.command, cwd=self.folder, env=self.env, stdout=log, stderr=log, stdin=subprocess.DEVNULL
            )
        return self

    def family(self, naming=""):
        """The descendants whose command line has the argument `naming`, or all of them."""
        found = []
        for child in self.process.children(recursive=True) if is_alive(self.process) else ():
            with suppress(psutil.Error):
                found += [child] if not naming or naming in child.cmdline() else []
        return found

    def kill(self):
        for process in [self.process, *self.family()]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


def worker(folder, **env):
    return Service(folder, [*WORDKIN, "worker"], **env)


class Server(Service):
    def __init__(self, folder, *flags, command=(*WORDKIN, "serve"), **env):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        super().__init__(folder, [*command, "--port", str(self.port), *map(str, flags)], **env)
        self.http = httpx2.Client(base_url=self.url, timeout=600, trust_env=False)
        self.get, self.post, self.put, self.delete = self.http.get, self.http.post, self.http.put, self.http.delete
        self.patch = self.http.patch

    def start(self):
        super().start()
        wait_for(self._is_up, 180)
        return self

    def _is_up(self):
        if self.process.poll() is not None:
            raise RuntimeError(self.log.read_text())
        with suppress(httpx2.TransportError):
            return self.get("/health").raise_for_status()

    def submit(self, **body):
        response = self.post("/train", json=body)
        if response.status_code != 202:
            raise RuntimeError(response.text)
        return response.json()["id"]

    def until(self, job, condition, seconds=120):
        return wait_for(lambda: condition(now := self.get(f"/train/{job}").json()) and now, seconds, 0.05)

    def finish(self, job, seconds=120):
        return self.until(job, lambda now: now.get("state") in ("succeeded", "failed", "cancelled"), seconds)

    def train(self, **body):
        return self.finish(self.submit(**body))
