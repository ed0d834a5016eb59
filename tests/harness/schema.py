"""Generated requests against a server of one's own."""

import subprocess
import sys
from pathlib import Path

import wordkin
from tests.harness.processes import Server


def schema(folder, examples=30):
    """Schemathesis over the whole OpenAPI document"""
    wordkin.train(
        [["a", "b", "0", "1"]], models=folder / "models", progress=False, dim=2, subwords=True, positional=True
    )
    with Server(folder, "--no-trainer") as server:
        checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
        # With no trainer, a job's event stream would never end.
        flags = (
            "--checks",
            checks,
            "--max-examples",
            str(examples),
            "--seed",
            "1",
            "--exclude-path",
            "/train/{id}/events",
        )
        done = subprocess.run(
            [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json", *flags],
            cwd=folder,
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stdout[-8000:]
    requests = server.log.read_text().count('"event":"request"')
    return f"{requests:,} requests, no 5xx and no answer outside its schema"
