import json
import subprocess
import sys

import pytest

import wordkin
from tests.harness.processes import Server
from tests.support import COMPASS, SENTENCE, plant, run, run_json, words_of, write
from wordkin.config import TrainConfig


def test_training_takes_flags_variables_and_files_beside_decoy_modules(models, tmp_path):
    for decoy in ("app.py", "trainer.py"):
        write(tmp_path / decoy, "raise SystemExit('decoy')")
    write(tmp_path / "stop.txt", "I\r\nAND\r\n")
    write(tmp_path / "rated.csv", "a,b,score\nread,books,3\nread,juice,1\norange,juice,2\n")
    write(tmp_path / "checks.json", json.dumps([{"file": "rated.csv", "floor": -1}]))
    flags = [
        "--min-count",
        1,
        "--no-align",
        "--stop-words",
        "stop.txt",
        "--stop-words",
        "drink,x",
        "--checks",
        "checks.json",
    ]
    outcome = run_json("train", write(tmp_path / "a.txt", SENTENCE), *flags, env={"WORDKIN_DIM": "7"}, cwd=tmp_path)
    model = wordkin.load()
    assert (outcome["model"], outcome["live"], model.dim, len(model)) == ("default@1", True, 7, 5)
    assert "alignment" not in model.manifest and model.manifest["gate"]["checks"][0]["name"] == "rated.csv"


def test_every_option_has_a_flag():
    text = run("train", "--help").stdout
    assert all(f"--{name.replace('_', '-')}" in text for name in TrainConfig.model_fields)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train missing.txt", "missing.txt does not exist"),
        ("train empty.txt", "0 tokens"),
        ("train picture.png", "picture.png, line 1"),
        ("train empty.txt --dimm 3", "No such option"),
        ("train empty.txt --dim 0", "dim:"),
        ("train empty.txt --model a/b", "can't be a model's name"),
        ("train empty.txt --encoding rot13", "not a text encoding"),
        ("import picture.png", "picture.png"),
        ("neighbors king", "no model named 'default'"),
        ("promote default@1", "no model named"),
        ("serve --port 99999", "port"),
    ],
)
def test_bad_input_gets_one_message_and_no_version(models, tmp_path, arguments, message):
    write(tmp_path / "empty.txt", "")
    write(tmp_path / "picture.png", b"\x89PNG\r\n\x1a\n\0\0\0")
    done = run(*arguments.split(), cwd=tmp_path)
    assert done.returncode and message in done.stderr and "Traceback" not in done.stderr and not done.stdout
    assert not list(models.glob("*/1"))


def test_import_export_promote_and_prune(models, tmp_path):
    write(tmp_path / "in.txt", "a 1 0\nb 0 1\na 2 2\n")
    assert "row 3, 'a'" in run("import", tmp_path / "in.txt").stderr
    assert run("export", "/dev/stdout", "--format", "word2vec-text").stdout == "2 2\na 1.0 0.0\nb 0.0 1.0\n"
    for _ in range(3):
        plant(models, COMPASS)
    assert run_json("promote", "default@1")["aliases"] == ["live"]
    assert run("models", "prune", "--keep", 1, input="n\n").returncode == 1
    assert len(run("models").stdout.splitlines()) == 5
    assert run_json("models", "prune", "--keep", 1, input="y\n") == {"deleted": ["default@2", "default@3"]}


def test_control_characters_do_not_reach_the_terminal(models):
    plant(models, {"a": (1, 0), "\x1b[2J": (1, 1)})
    assert run("neighbors", "a").stdout == "\\x1b[2J  0.7071\n"


def test_a_query_and_the_server_leave_heavy_libraries_unloaded(compass):
    query = "from wordkin_app.cli import main; main(['neighbors', 'east'], standalone_mode=False)"
    for script, heavy in [
        (query, {"torch", "numba", "pydantic", "pyarrow"}),
        ("import wordkin_app.api.factory", {"torch"}),
    ]:
        subprocess.run(
            [sys.executable, "-c", f"{script}; import sys; assert not {heavy} & set(sys.modules)"], check=True
        )


def test_the_demo_answers_until_there_is_another_model(tmp_path):
    with Server(tmp_path, "--demo", "--no-trainer") as server:
        answer = server.get("/neighbors/socket").json()
        assert answer["model"] == "demo@1" and "sock" in words_of(answer["results"])
        assert "Python's own source" in server.get("/neighbors/duchess").json()["detail"]
        assert "Use POST" in server.get("/analogy?a=read&b=reader&c=write").json()["detail"]
        plant(server.models, COMPASS, "shop")
        assert "The store has: demo, shop" in server.get("/neighbors/socket").json()["detail"]
        plant(server.models, COMPASS)
        assert server.get("/vector/east").json()["model"] == "default@1"
        assert "Python" not in server.get("/neighbors/duchess").json()["detail"]
