# Needs only Python 3.11+ and make: uv installs the rest into this folder, from uv.lock.
PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin
INSTALLED := .venv/.installed
TORCH := 2.13.0

.PHONY: run test check dask embeddings

run: $(INSTALLED)
	$(BIN)/meanmap serve --demo $(ARGS)

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 3 --dist loadgroup $(ARGS)

check: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

dask: $(INSTALLED)
	$(UV) sync --locked --inexact --extra dask

# The extra for images and embeddings. PyTorch is left to pip, whose settings choose its build.
embeddings: $(INSTALLED)
	$(UV) export --quiet --locked --no-dev --extra embeddings --prune torch --no-emit-project \
		| $(UV) pip install --python $(BIN)/python --requirements -
	.tools/bin/pip --python $(BIN)/python install --quiet --no-warn-conflicts torch==$(TORCH)

$(INSTALLED): pyproject.toml uv.lock | $(UV)
	$(UV) sync --locked --inexact --python $(PYTHON)
	touch $@

$(UV):
	$(PYTHON) -m venv --clear .tools
	.tools/bin/pip install --quiet uv==0.13.15
