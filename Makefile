PYTHON ?= python3
PIP := .venv/bin/python -m pip install --quiet --disable-pip-version-check
TORCH := $(shell grep -o 'torch==[0-9.]*' pyproject.toml)

.PHONY: run test lint

run: .venv/installed
	.venv/bin/wordkin serve --demo $(ARGS)

test: .venv/installed-dev
	.venv/bin/pytest --numprocesses 2 $(ARGS)

lint: .venv/installed-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache

# PyTorch's own index has the CPU build. PyPI's build for Linux brings gigabytes of CUDA, so it is the second choice.
.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Wordkin needs Python 3.11 or newer: make PYTHON=python3.12")'
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	$(PIP) --retries 1 --timeout 20 --no-deps --index-url https://download.pytorch.org/whl/cpu $(TORCH) || $(PIP) $(TORCH)
	$(PIP) --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(PIP) --editable '.[dev]'
	touch $@
