import re
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from tests.harness.processes import Server
from tests.support import SENTENCE, write

ROOT = Path(__file__).parent.parent


def test_the_installed_wheel_trains_and_serves_beside_decoy_modules(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    venv.create(tmp_path / "venv")
    install = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        tmp_path / "venv/bin/python",
        "install",
        "--no-deps",
        "--no-index",
    ]
    subprocess.run([*install, *tmp_path.glob("*.whl")], check=True)
    # The dependencies are borrowed. A folder that is added this way doesn't bring the editable checkout with it.
    write(next(tmp_path.glob("venv/lib/*/site-packages")) / "borrowed.pth", sysconfig.get_path("purelib"))
    for decoy in ("app.py", "trainer.py"):
        write(tmp_path / decoy, "raise SystemExit('decoy')")
    with Server(tmp_path, command=(tmp_path / "venv/bin/wordkin", "serve")) as server:
        assert server.train(text=SENTENCE)["live"]
        assert server.get("/vector/juice").is_success and server.get("/static/views/explore.js").is_success
    assert list(tmp_path.glob("venv/lib/*/site-packages/wordkin_trainer/engines/cpu/__pycache__/*.nbi"))


def test_the_image_installs_the_torch_that_the_package_asks_for():
    pins = [re.findall(r"torch==[\d.]+", (ROOT / name).read_text()) for name in ("pyproject.toml", "Dockerfile")]
    assert pins[0] == pins[1]
