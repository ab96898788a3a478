# Each target sets up what it needs under .venv. All it asks of the machine is Python 3.11+.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt
unexport PYTHONDONTWRITEBYTECODE # without its cache, every process would compile the SDKs again

.PHONY: demo test lint benchmarks recordings pins

demo: .venv/.product
	$(BIN)/leakline demo

test: .venv/.development
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/.spark
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/.spark
	$(BIN)/python -m benchmarks

# Records the stacks of tests/recordings again at their newest releases, or those in STACKS.
recordings: .venv/.development
	$(BIN)/python -m tests.recordings.renew $(STACKS)

# Pins every dependency again, at its newest release.
pins: $(BIN)/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --group test --group lint \
		--universal --python-version 3.11 --no-header --no-annotate --upgrade -o constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

.venv/.product: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

# Spark is large, so its tests run only after `make .venv/.spark`.
.venv/.development: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[grpc,parquet,postgres,semantic]' --group test --group lint
	touch $@ .venv/.product

.venv/.spark: .venv/.development
	$(INSTALL) --editable '.[spark]'
	touch $@
