PYTHON ?= python3
NEWEST_PYTHON ?= python3.15
BIN := .venv/bin

.PHONY: demo test test-newest lint

demo: .venv/.base
	$(BIN)/latent word2vec

test: .venv/.dev
	$(BIN)/pytest -q -n 2

# The quick tests, on the newest JAX, which needs a newer Python than the package does.
QUICK := tests/autoencoders tests/pca tests/text/test_windows.py tests/io/test_corpus.py \
	$(addprefix tests/test_,$(addsuffix .py,draws losses products rows search)) \
	$(addprefix tests/training/test_,$(addsuffix .py,feeds loop lowering workers)) \
	tests/experiments/test_cache.py

test-newest:
	$(NEWEST_PYTHON) -m venv .venv/newest
	.venv/newest/bin/python -m pip install -q --upgrade -e . jax beartype hypothesis pytest pytest-xdist tensorboardX
	.venv/newest/bin/pytest -q -n 2 $(QUICK)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy latent experiments
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[dev]'
	touch $@ .venv/.base
