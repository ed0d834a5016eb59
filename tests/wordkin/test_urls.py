"""Corpora, catalogues and vector files that are given by URL, from a real HTTPS server and a real S3 server."""

import ssl
import subprocess
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import wordkin
from tests.support import SENTENCE, run, run_json, write, zipped
from wordkin.system.buckets import Bucket

FILES = {
    "text8.zip": zipped({"text8": SENTENCE}),
    "items.csv": b"sku,price\njuice,3\nbooks,4\n",
    "glove.txt": b"a 1 2 3\nb 3 2 1\n",
    "ragged.txt": b"a 1 2 3\nb 3 2\nc x\n",
}


class Files(BaseHTTPRequestHandler):
    def do_GET(self):
        manner, _, name = self.path.partition("?")[0].rpartition("/")
        content = FILES.get(name, b"")
        self.send_response(302 if manner == "/moved" else 200 if content else 404)
        self.send_header("Location", f"/{name}")
        self.send_header("Content-Type", "text/html" if manner == "/page" else "application/octet-stream")
        self.send_header("Content-Length", len(content) + (manner == "/cut"))
        self.end_headers()
        time.sleep(1.1 * (manner == "/slow"))
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def site(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=test"
    command = [*request.split(), "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Files) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_commands_take_https_urls_and_show_a_bar(models, site):
    trained = run("train", f"{site}/slow/text8.zip?token=secret")
    assert trained.stdout.startswith("default@1 is live") and "downloading text8.zip" in trained.stderr
    assert "juice" in wordkin.load() and "secret" not in str(wordkin.load().manifest) + trained.stderr
    assert run_json("items", f"{site}/moved/items.csv")["items"] == 2
    assert run_json("import", f"{site}/glove.txt", "--model", "glove")["words"] == 2


def test_python_takes_files_and_folders_from_a_bucket(models, bucket, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(temporary := write(tmp_path / "temporary/kept", "").parent))
    for name, content in (FILES | {"texts/a.txt": b"first words", "texts/more/b.txt": b"second words"}).items():
        Bucket(bucket).write(name, [content])
    corpus = [write(tmp_path / "local.txt", "third words"), f"{bucket}/texts/", f"{bucket}/text8.zip"]
    model = wordkin.train(corpus, progress=False)
    assert all(word in model for word in ("first", "second", "third", "juice"))
    assert wordkin.set_items(f"{bucket}/items.csv")["items"] == 2
    assert len(wordkin.import_vectors(f"{bucket}/glove.txt", "glove")) == 2
    model.save(tmp_path / "model.wordkin")
    Bucket(bucket).write("model.wordkin", [(tmp_path / "model.wordkin").read_bytes()])
    assert wordkin.load(f"{bucket}/model.wordkin").neighbors("juice") == model.neighbors("juice")
    with pytest.raises(wordkin.BadInput, match=r"missing\.txt does not exist"):
        wordkin.import_vectors(f"{bucket}/missing.txt")
    assert [path.name for path in temporary.iterdir()] == ["kept"]


def test_the_keys_of_an_aws_profile_are_used(bucket, seaweed, tmp_path, monkeypatch):
    lines = [f"{name.lower()} = {seaweed.env[name]}\n" for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")]
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(write(tmp_path / "keys", "[shop]\n" + "".join(lines))))
    monkeypatch.setenv("AWS_PROFILE", "shop")
    monkeypatch.setenv("AWS_METADATA_ENDPOINT", seaweed.endpoint)  # so that even a failure asks no other host
    monkeypatch.delenv("AWS_ACCESS_KEY_ID"), monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert Bucket(bucket).create("folder/file", b"x")


@pytest.mark.parametrize(
    ("path", "error"),
    [
        ("missing.txt", "answered 404"),
        ("cut/glove.txt", "can't be downloaded"),
        ("page/glove.txt", "is a web page"),
        ("ragged.txt", "ragged.txt"),
    ],
)
def test_a_bad_download_is_an_error_that_names_its_url(models, site, path, error):
    with pytest.raises(wordkin.WordkinError, match=error) as caught:
        wordkin.import_vectors(f"{site}/{path}?token=secret")
    assert site in str(caught.value) and "secret" not in str(caught.value)


def test_a_certificate_that_is_not_trusted_is_refused(models, site, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(wordkin.Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
        wordkin.set_items(f"{site}/items.csv")


def test_a_client_downloads_for_itself_and_the_server_opens_no_url(server, site):
    with wordkin.connect(server.url, "by-url") as remote:
        assert "juice" in remote.train(f"{site}/text8.zip", progress=False)
        assert remote.set_items(f"{site}/items.csv")["items"] == 2
    assert server.post("/train", json={"corpus": f"{site}/text8.zip"}).status_code == 422
