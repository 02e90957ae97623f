PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST := $(VENV)/lowest
# Beside anndata's array-api-compat, scikit-learn 1.6 imports its checks only with SCIPY_ARRAY_API.
ESTIMATOR_CHECKS := tests/pipeline/test_estimators.py
TESTS ?= -n 2 --dist worksteal
export UV_COMPILE_BYTECODE ?= 1

.PHONY: demo test test-slow lowest demo-lowest test-lowest lint warm rehearsal slurm-rehearsal benchmark-tools encoders

demo: $(VENV)/.installed
	$(BIN)/dtl demo

test: $(VENV)/.installed-dev
	$(BIN)/pytest $(TESTS) -m 'not slow'

test-slow: $(VENV)/.installed-dev
	$(BIN)/pytest $(TESTS) -m slow

# A second environment, with the lowest version that pyproject.toml allows of each dependency.
lowest: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip compile --quiet --python $(LOWEST) --resolution lowest --no-deps \
		--extra anndata --extra s3 -o $(LOWEST)/versions.txt pyproject.toml
	$(INSTALL_LOWEST) -e .

# Its numba gets a cache of its own, or each version would overwrite the other's compiled loops.
demo-lowest test-lowest: export NUMBA_CACHE_DIR = $(abspath $(LOWEST))/compiled

demo-lowest: lowest
	$(LOWEST)/bin/dtl demo --out $(LOWEST)/demo

test-lowest: lowest
	$(INSTALL_LOWEST) -e '.[dev]'
	$(LOWEST)/bin/pytest $(TESTS) --ignore=$(ESTIMATOR_CHECKS)
	SCIPY_ARRAY_API=1 $(LOWEST)/bin/pytest $(ESTIMATOR_CHECKS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Compiles the usual loops once, which several processes of the tests would each do at one time.
warm: $(VENV)/.installed-dev
	$(BIN)/python -c 'from tests import data; data.blobs(rows=640).fit(); data.documents().fit()'

# Needs root. With REHEARSAL=--seaweedfs it uses that S3 server in place of moto.
rehearsal: $(VENV)/.installed-dev
	$(BIN)/python -m deploy.rehearsal $(REHEARSAL)

# Needs root, and SLURM's programs.
slurm-rehearsal: $(VENV)/.installed-slurm
	$(BIN)/python -m deploy.slurm_rehearsal

benchmark-tools: $(VENV)/.installed-benchmarks

# For the encoders' tests. pip, unlike uv, takes torch's CPU build where it is set up to find one.
encoders: $(VENV)/.installed-dev
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt torch
	$(INSTALL) -e '.[encoders]'

$(BIN)/uv:
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check 'uv>=0.9,<0.14'

INSTALL = $(BIN)/uv pip install --quiet --python $(BIN)/python -c constraints.txt
INSTALL_LOWEST = $(BIN)/uv pip install --quiet --python $(LOWEST) -c $(LOWEST)/versions.txt

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -e .
	touch $@

$(VENV)/.installed-%: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -e '.[$*]'
	touch $@
