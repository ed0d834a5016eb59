"""Builds the image and runs commands in it, as its own user and on a read-only root: with Docker, or else with buildah."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
IMAGE, STAND_IN = "wordkin-image-test", "localhost/wordkin-stand-in"


def output(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options).strip()


def _build_arguments():
    return [f"--build-arg=TORCH_INDEX={index}"] if (index := os.environ.get("TORCH_INDEX")) else []


class Docker:
    @staticmethod
    def is_there():
        return shutil.which("docker") and subprocess.run(["docker", "info"], capture_output=True).returncode == 0

    def build(self):
        subprocess.run(["docker", "build", "--tag", IMAGE, *_build_arguments(), ROOT], check=True)
        self.config = json.loads(output("docker", "image", "inspect", IMAGE))[0]["Config"]

    def serve(self, port, *flags):
        options = ["--rm", "--name", IMAGE, "--read-only", "--tmpfs", "/tmp", "--volume", "/data"]
        options += ["--publish", f"127.0.0.1:{port}:8000"]
        return subprocess.Popen(["docker", "run", *options, IMAGE, "serve", *flags])

    def run(self, *command):
        return output("docker", "exec", IMAGE, *command)

    def remove(self):
        subprocess.run(["docker", "rm", "--force", "--volumes", IMAGE], capture_output=True)


class Buildah:
    """For a Debian host with no engine, as root. It pulls nothing: the base is a stand-in, with Debian's own Python."""

    def __init__(self, work):
        self._work, self._env = work, {}
        self._buildah = ["buildah", "--storage-driver", "vfs", "--root", work / "storage", "--runroot", work / "run"]

    def _make_stand_in(self):
        if not (base := self._work / "base").exists():
            packages = "python3,python3-venv,python-is-python3,ca-certificates"
            subprocess.run(["debootstrap", "--variant=minbase", f"--include={packages}", "bookworm", base], check=True)
        for folder in ("var/cache/apt", "var/lib/apt/lists", "usr/share/doc", "usr/share/locale", "usr/share/man"):
            shutil.rmtree(base / folder, ignore_errors=True)  # as in a slim image
        shutil.copy("/etc/ssl/certs/ca-certificates.crt", base / "etc/ssl/certs")  # a mirror may have its own
        container = output(*self._buildah, "from", "scratch")
        output(*self._buildah, "add", container, base, "/")
        variables = ["PATH=/usr/sbin:/usr/bin:/sbin:/bin", "PIP_CERT=/etc/ssl/certs/ca-certificates.crt"]
        output(*self._buildah, "config", *(f"--env={variable}" for variable in variables), container)
        output(*self._buildah, "commit", "--quiet", "--rm", container, STAND_IN)

    def build(self):
        self._make_stand_in()
        options = ["--isolation=chroot", "--pull-never", "--format=docker", f"--build-arg=BASE={STAND_IN}"]
        if (index := os.environ.get("TORCH_INDEX", "")).startswith("file://"):
            options.append("--volume={0}:{0}:ro".format(index.removeprefix("file://")))
        subprocess.run([*self._buildah, "bud", *options, *_build_arguments(), "--tag", IMAGE, ROOT], check=True)
        self.open()

    def open(self):
        self.config = json.loads(output(*self._buildah, "inspect", "--type=image", IMAGE))["Docker"]["config"]
        self._root = output(*self._buildah, "mount", output(*self._buildah, "from", "--pull-never", IMAGE))
        for name in ("data", "tmp"):  # as an engine fills a new volume
            shutil.rmtree(self._work / name, ignore_errors=True)
            output("cp", "--archive", f"{self._root}/{name}", self._work / name)

    def _inside(self, *command):
        """`buildah run` has no read-only root, so this makes one, in a mount namespace of its own."""
        root, user = self._root, self.config["User"]
        steps = [
            ["mount", "--bind", root, root],
            *(["mount", "--bind", self._work / name, f"{root}/{name}"] for name in ("data", "tmp")),
            *(["mount", "--rbind", f"/{name}", f"{root}/{name}"] for name in ("dev", "proc")),
            ["mount", "-o", "remount,bind,ro", root],
        ]
        variables = [*self.config["Env"], "HOME=/home/wordkin", *(f"{name}={v}" for name, v in self._env.items())]
        inside = ["env", "--ignore-environment", f"--chdir={self.config['WorkingDir']}", *variables, *command]
        steps.append(["exec", "chroot", f"--userspec={user}:{user}", root, *inside])
        return ["unshare", "--mount", "sh", "-ec", "; ".join(shlex.join(map(str, step)) for step in steps)]

    def serve(self, port, *flags):
        # It shares the host's network, so it stays on loopback. A read key makes it ask for keys all the same.
        self._env = {"WORDKIN_HOST": "127.0.0.1", "WORDKIN_PORT": port, "WORDKIN_READ_KEY": os.urandom(8).hex()}
        return subprocess.Popen(self._inside(*self.config["Entrypoint"], "serve", *flags))

    def run(self, *command):
        return output(*self._inside(*command))

    def remove(self):
        output(*self._buildah, "rm", "--all")  # of its own storage
