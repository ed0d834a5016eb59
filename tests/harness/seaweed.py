"""A real S3 server of one's own, on loopback: SeaweedFS."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx2
import psutil

from tests.harness.processes import wait_for

WEED = shutil.which("weed")
BUCKET, KEY, SECRET = "wordkin", "test-key", "test-secret"


def _free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Seaweed:
    """`env` sends a client here with fixed credentials, so it asks no other host for any."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        flags = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
        self._ports = dict(zip(flags, _free_ports(len(flags)), strict=True))
        self.endpoint = f"http://127.0.0.1:{self._ports['s3.port']}"
        self.env = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ENDPOINT_URL_S3": self.endpoint,
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": "us-east-1",
        }

    def start(self):
        """It takes no writes for its first 15 seconds, so `wait` comes before any."""
        identity = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        flags = {
            **self._ports,
            "dir": self.folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.peers": "none",  # or it waits for an election
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 1000,
            "volume.minFreeSpace": "10MiB",
            "volume.max": 32,
            "s3": "true",
            "s3.config": self.folder / "s3.json",
            "s3.port.iceberg": 0,
        }
        command = [WEED, "-logtostderr", "server", *(f"-{name}={value}" for name, value in flags.items())]
        env = {"PATH": os.defpath, "WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}  # one volume at a time
        with (self.folder / "log").open("ab") as log:
            self.process = psutil.Popen(
                command, cwd=self.folder, env=env, stdout=log, stderr=log, stdin=subprocess.DEVNULL
            )
        return self

    def wait(self):
        wait_for(self._takes_writes, 90, every=0.2)
        return self

    def _takes_writes(self):
        if self.process.poll() is not None:
            raise RuntimeError((self.folder / "log").read_text())
        with suppress(httpx2.TransportError), httpx2.Client(timeout=5, trust_env=False) as client:
            client.get(f"{self.endpoint}/status")
            filer = f"http://127.0.0.1:{self._ports['filer.port']}"
            return client.put(f"{filer}/buckets/{BUCKET}/probe", content=b"x" * 4096).is_success

    def kill(self):
        self.process.kill()
        self.process.wait()
        for port in self._ports.values():  # it keeps its sockets there, whatever its folder
            for path in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                path.unlink(missing_ok=True)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
