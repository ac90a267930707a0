PYTHON ?= python3
BIN := .venv/bin

.PHONY: build demo test lint bench test-asan test-clang test-serial test-narrow test-wide clean
.PRECIOUS: .venv/%.installed

build: .venv/demo.installed
	$(BIN)/opmill generate
	$(BIN)/python setup.py --quiet build_ext --inplace

demo: build
	$(BIN)/python examples/softmax_classifier.py

# Tests build the kernels as they stand, so that a stale generated/ is not quietly mended.
test: .venv/test.installed
	$(BIN)/python setup.py --quiet build_ext --inplace
	$(BIN)/python -m pytest --numprocesses auto

lint: .venv/test.installed .venv/lint.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/opmill generate --check

bench: build .venv/bench.installed
	$(BIN)/python -m tools.bench table

test-asan test-clang test-serial test-narrow test-wide: test-%: .venv/test.installed
	$(BIN)/python -m tools.test_build $*

clean:
	rm -rf build src/opmill/*.so src/opmill/_compiled generated/opmill_ops/_compiled

$(BIN)/python:
	$(PYTHON) -m venv .venv

# pip hides a build's progress, so the kernels are left to the targets above. Few of the installed
# modules are ever imported, and compiling them all would take half of the set-up.
.venv/%.installed: pyproject.toml | $(BIN)/python
	OPMILL_BUILD_LATER=1 $(BIN)/python -m pip install --quiet --no-compile --editable ".[$*]"
	touch $@
