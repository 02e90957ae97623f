PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST := $(VENV)/lowest
TESTS ?= -n 2 --dist loadfile

.PHONY: demo test test-lowest lint rehearsal benchmark-tools

demo: $(VENV)/.installed
	$(BIN)/dtl demo

test: $(VENV)/.installed-dev
	$(BIN)/pytest $(TESTS)

# The tests, on the lowest version that pyproject.toml allows of each dependency.
test-lowest: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip compile --quiet --python $(LOWEST) --resolution lowest --no-deps \
		--extra anndata --extra s3 -o $(LOWEST)/versions.txt pyproject.toml
	$(BIN)/uv pip install --quiet --python $(LOWEST) -c $(LOWEST)/versions.txt -e '.[dev]'
	$(LOWEST)/bin/pytest $(TESTS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs root. With REHEARSAL=--seaweedfs it uses that S3 server in place of moto.
rehearsal: $(VENV)/.installed-dev
	$(BIN)/python -m deploy.rehearsal $(REHEARSAL)

benchmark-tools: $(VENV)/.installed-benchmarks

$(BIN)/uv:
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check 'uv>=0.9,<0.14'

INSTALL = $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -c constraints.txt

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -e .
	touch $@

$(VENV)/.installed-%: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -e '.[$*]'
	touch $@
