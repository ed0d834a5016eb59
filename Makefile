PYTHON ?= python3
PIP := .venv/bin/python -m pip install --disable-pip-version-check --constraint requirements.lock

.PHONY: run test lint lock image-test arm-test

run: .venv/installed
	@echo "==> Starting Wordkin. The first start trains a demo model, and then it serves on http://localhost:8000"
	.venv/bin/wordkin serve --demo $(ARGS)

test: .venv/installed-dev
	.venv/bin/pytest --numprocesses 2 $(ARGS)

lint: .venv/installed-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache

# With Docker where it has an engine, and else with buildah. docs/deploying.md says what these two need.
image-test: .venv/installed-dev
	.venv/bin/python -m tests.deployment.image

arm-test: .venv/installed
	PYTHON=.venv/bin/python tests/deployment/arm.sh

# Records the versions in .venv. Triton and CUDA's libraries are left to torch, whose build for a GPU names its own.
lock:
	.venv/bin/python -m pip freeze --exclude-editable | sed 's/+.*//' | grep -Ev '^(triton|nvidia|cuda)' > requirements.lock

# PyTorch's own index has the CPU build. PyPI's build for Linux brings gigabytes of CUDA, so it is the second choice.
.venv/installed: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Wordkin needs Python 3.11 or newer: make PYTHON=python3.12")'
	@echo "==> Making .venv"
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	@echo "==> Installing PyTorch, which is the largest download"
	$(PIP) --retries 1 --timeout 20 --no-deps --index-url https://download.pytorch.org/whl/cpu torch || $(PIP) torch
	@echo "==> Installing Wordkin"
	$(PIP) --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	@echo "==> Installing what the tests need"
	$(PIP) --quiet --editable '.[dev]'
	@touch $@
