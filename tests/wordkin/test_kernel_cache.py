"""The cache of compiled kernels, in a copy of the library that the tests can edit."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import wordkin
from tests.support import write

KERNEL = """
from wordkin.helper import helper
from wordkin.system.simd import kernel

@kernel
def answer():
    return helper()
"""
HELPER = """
from wordkin.constant import VALUE
from wordkin.system.simd import inline

@inline
def helper():
    return VALUE
"""


@pytest.fixture
def library(tmp_path):
    folder = shutil.copytree(Path(wordkin.__file__).parent, tmp_path / "wordkin", ignore=lambda *_: ["__pycache__"])
    for name, source in {"sample": KERNEL, "helper": HELPER, "constant": "VALUE = 1"}.items():
        write(folder / f"{name}.py", source)
    return folder


def ask(library, **env):
    """The kernel's answer, and whether it came from the cache."""
    script = "from wordkin.sample import answer; print(answer(), len(answer.stats.cache_hits))"
    env = os.environ | {"NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": str(library.parent / "home")} | env
    value, hits = subprocess.check_output([sys.executable, "-Bc", script], cwd=library.parent, env=env).split()
    return int(value), bool(int(hits))


def test_a_change_to_anything_that_a_kernel_imports_is_compiled_in(library):
    assert [ask(library), ask(library)] == [(1, False), (1, True)]
    write(library / "constant.py", "VALUE = 2")
    assert [ask(library), ask(library)] == [(2, False), (2, True)]
    assert len(list(library.glob("__pycache__/sample.*.nbi"))) == 1


def test_kernels_run_where_no_cache_folder_can_be_written(library):
    blocked = str(write(library / "__pycache__", "a file, so that even root can't make the folder"))
    assert ask(library, XDG_CACHE_HOME=blocked, HOME=blocked) == (1, False)
    assert ask(library, XDG_CACHE_HOME=blocked, HOME=blocked, NUMBA_CACHE_DIR=blocked) == (1, False)
    assert [ask(library), ask(library)] == [(1, False), (1, True)]  # the user's own folder serves
