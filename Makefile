PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
# The release that the figures in docs/ were measured with. An installed PyTorch is kept.
TORCH ?= torch==2.16.0

.PHONY: demo test lint test-gpu test-mmagic test-package

demo: $(VENV)/.demo
	$(BIN)/foanet demo

test: lint
	$(BIN)/pytest -n 2

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Every check that needs a GPU, and then the benchmark there, in ten minutes at most.
test-gpu: $(VENV)/.dev
	$(BIN)/python -c "import sys, torch; sys.exit(not torch.cuda.is_available() and 'PyTorch sees no GPU.')"
	FOANET_TEST_CUDA=1 timeout 400 $(BIN)/pytest --durations=5 $(wildcard tests/*cuda.py tests/*/*cuda.py) \
		tests/networks/test_gpu_kernels.py
	timeout 190 $(BIN)/foanet benchmark --device cuda --suite model large

# MMagic needs old pins and several gigabytes, so it has an environment of its own.
test-mmagic: .venv-mmagic/.ready
	.venv-mmagic/bin/pytest tests/outside/mmagic_checks.py tests/outside/reference_checks.py tests/outside/spandrel_checks.py

# Builds the sdist and its wheel, and uses the wheel in a clean environment outside the checkout.
test-package: $(VENV)/.dev
	TORCH="$(TORCH)" $(BIN)/pytest tests/outside/package_checks.py

$(VENV)/.demo $(VENV)/.dev: $(VENV)/.%: pyproject.toml setup.py
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -c "import torch" 2>/dev/null || $(BIN)/pip install "$(TORCH)"
	$(BIN)/pip install -e ".[$*]"
	touch $@

.venv-mmagic/.ready: pyproject.toml setup.py
	$(PYTHON) -m venv .venv-mmagic
	.venv-mmagic/bin/pip install -e ".[mmagic,metrics,spandrel]" pytest
	touch $@
