# Every target sets up what it needs, in a virtual environment of its own.
PYTHON ?= python3
VENV ?= .venv
PEERS ?= .venv-peers
BIN := $(VENV)/bin

.PHONY: demo test test-integrations test-lowest gpu lint docs bench

demo: $(VENV)/.has-experiments
	$(BIN)/python examples/plot_demo.py

test: $(VENV)/.has-test
	node --test tests/labelling/web/*/*.test.js
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup \
		--ignore tests/integrations $(ARGS)

# With transformers, datasets, XGBoost, polars, imbalanced-learn and JupyterLab, which the package does not need.
test-integrations: $(VENV)/.has-integrations
	OMP_NUM_THREADS=1 $(BIN)/pytest tests/integrations $(ARGS)

# On the oldest version of each library that pyproject.toml allows.
test-lowest:
	mkdir -p $(VENV)-lowest
	sed -n '/^dependencies/,/^test/p' pyproject.toml | grep -v win32 | grep -oE '"[a-z][^"]*>=[0-9.]+' \
		| sed -E 's/"([a-z0-9-]+).*>=/\1==/' > $(VENV)-lowest/constraints.txt
	$(MAKE) test VENV=$(VENV)-lowest PIP_OPTIONS="--constraint $(VENV)-lowest/constraints.txt"

# The tests that take a device, then the speed table. DEVICE=emulated needs no GPU, and is not timed.
# GPU_PYTHON=python3 uses an environment that is there already, and installs nothing.
DEVICE ?= auto
GPU_PYTHON ?= $(if $(wildcard $(PEERS)/.ready),$(PEERS)/bin,$(BIN))/python
gpu: $(if $(filter file,$(origin GPU_PYTHON)),$(VENV)/.has-test)
	OMP_NUM_THREADS=1 $(GPU_PYTHON) -m pytest --numprocesses 2 --device $(DEVICE) \
		--ignore tests/integrations $(ARGS)
ifneq ($(DEVICE),emulated)
	PYTHONPATH=.:$$PYTHONPATH $(GPU_PYTHON) benchmarks/gpu.py --device $(DEVICE)
endif

lint: $(VENV)/.has-test $(VENV)/.has-lint node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run lint

docs: $(VENV)/.has-docs
	OMP_NUM_THREADS=1 $(BIN)/sphinx-build --fail-on-warning --keep-going --builder html docs docs/_build/html
	OMP_NUM_THREADS=1 $(BIN)/sphinx-build --fail-on-warning --builder doctest --doctree-dir docs/_build/html/.doctrees docs docs/_build/doctest

bench: $(VENV)/.has-test $(PEERS)/.ready
	$(PEERS)/bin/python benchmarks/speed.py $(ARGS)
	$(BIN)/python benchmarks/scale.py $(ARGS)
	$(BIN)/python benchmarks/growth.py --repeats 1 $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install $(PIP_OPTIONS) --editable ".[$*]"
	touch $@

node_modules/.package-lock.json: package.json package-lock.json
	npm ci

# The peers get an environment that also sees ours, so that everyone runs on the same torch.
SITE := -c "import site; print(site.getsitepackages()[0])"
$(PEERS)/.ready: $(VENV)/.has-test
	$(PYTHON) -m venv $(PEERS)
	echo "import site; site.addsitedir('$$($(BIN)/python $(SITE))')" > "$$($(PEERS)/bin/python $(SITE))/skactive.pth"
	$(PEERS)/bin/python -m pip install --no-deps baal==2.1.0
	$(PEERS)/bin/python -m pip install structlog h5py torchmetrics scikit-activeml
	touch $@
