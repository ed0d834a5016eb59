"""`make image-test`: builds the image, and sends it the README's requests.

`TORCH_INDEX` names another index for torch. `WORK` is a folder in which buildah's files stay between runs.
"""

import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx2

from tests.deployment.engines import Buildah, Docker
from tests.harness.processes import free_port, wait_for
from tests.support import as_log, as_text, browsing, shelves, topical, words_of, zipped


def is_healthy(engine, server):
    assert server.poll() is None, "the server has exited"
    with suppress(subprocess.CalledProcessError):
        engine.run("sh", "-c", '"$@" 2>/dev/null', "-", *engine.config["Healthcheck"]["Test"][1:])
        return True


def train(http, **body):
    job = http.post("/train", json=body).raise_for_status().json()["id"]
    http.get(f"/train/{job}/events")
    assert (ended := http.get(f"/train/{job}").json()).get("live"), ended


def send_requests(http):
    assert "sock" in words_of(http.get("/neighbors/socket").json()["results"])

    http.put("/corpora/orders.csv", content=as_log(browsing())).raise_for_status()
    train(http, model="shop", corpus="orders.csv", session_column="session", item_column="item")
    http.put("/models/shop/items", content=shelves()).raise_for_status()
    basket = {"model": "shop", "items": ["a1i1", "a1i2"], "k": 3, "fields": ["title"]}
    assert http.post("/recommend", json=basket).json()["results"][0]["fields"] == {"title": "kind1 thing"}
    assert http.get("/neighbors/socket").status_code == 404, "the demo still answers"

    http.put("/corpora/text8.zip", content=zipped({"text8": as_text(topical())})).raise_for_status()
    train(http, corpus="text8.zip")
    analogy = http.post("/analogy", json={"a": "t0w0", "b": "t0w1", "c": "t1w0"}).json()
    assert analogy["model"] == "default@1" and analogy["results"][0]["word"].startswith("t1")

    # What needs a package that the image has trimmed.
    train(http, model="in-torch", text=as_text(topical(2000)), engine="torch", epochs=1)
    train(http, model="korean", text="나는 오늘 책을 읽고 주스를 마셨다\n" * 20, tokenizer="korean")
    for path in ("/", "/docs", "/static/plotly/plotly.min.js", "/models/shop/export?format=parquet", "/metrics"):
        http.get(path).raise_for_status()


def check(engine):
    port = free_port()
    server = engine.serve(port, "--demo")
    try:
        wait_for(lambda: is_healthy(engine, server), 300, every=2)
        assert engine.run("id", "-u") == "10001"
        assert "Read-only" in engine.run("sh", "-c", "touch /home/wordkin/file 2>&1 || true")
        with httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=300, trust_env=False) as http:
            assert http.get("/neighbors/socket").status_code == 401
            http.headers["Authorization"] = f"Bearer {engine.run('wordkin', 'key')}"
            send_requests(http)
        engine.run("wordkin", "backup", "/tmp/backup")
        print(engine.run("wordkin", "verify", "/tmp/backup"))
        sizes = "du -smx / 2>/dev/null; cd /opt/wordkin/lib/*/site-packages; du -sm . && du -sm * | sort -rn | head -12"
        print(f"Megabytes, unpacked:\n{engine.run('sh', '-c', sizes)}")
        server.terminate()
        assert server.wait(30) == 0
    finally:
        server.kill()
        engine.remove()
    print(f"The image passed, with {type(engine).__name__}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        engine = Docker() if Docker.is_there() else Buildah(Path(os.environ.get("WORK", temporary)).absolute())
        engine.build()
        check(engine)
