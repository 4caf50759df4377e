PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
NEEDS := pyproject.toml requirements-viewer.txt requirements-training.txt
# In the files' own order, which starts with the browser's: left to the end, they keep one core waiting.
PYTEST := -m pytest -n 2 --dist loadfile --no-loadscope-reorder
# Merely importing these takes seconds.
NEVER_QUICK = tests/browser tests/support $(shell grep -l '^pytestmark = pytest.mark.slow' tests/*.py)
# The tests start hundreds of interpreters. Where Python may not keep bytecode, each would compile anew.
COMPILE := $(BIN)/python -m compileall -q -j 0 app cpl_core
NEW_ENOUGH := -c 'import sys; sys.version_info >= (3, 11) or sys.exit( \
  "CPL Explorer needs Python 3.11 or later, and %s is %d.%d. Name another, as in: make run PYTHON=python3.13" \
  % (sys.executable, sys.version_info[0], sys.version_info[1]))'

# A .venv whose Python is too old, or gone, is made again.
ifneq ($(shell $(BIN)/python $(NEW_ENOUGH) 2>/dev/null && echo usable),usable)
.PHONY: .venv/pyvenv.cfg .venv/installed .venv/installed-dev
endif

.PHONY: run quick test bundle lint lowest

run: .venv/pyvenv.cfg
	$(BIN)/python scripts/start.py

# Node.js brings axe-core. Without it, the tests of accessibility are skipped.
test: .venv/installed-dev $(if $(shell command -v npm),node_modules/.package-lock.json)
	$(COMPILE)
	$(BIN)/python $(PYTEST)

quick: .venv/installed-dev
	$(COMPILE)
	$(BIN)/python $(PYTEST) $(addprefix --ignore ,$(NEVER_QUICK)) -m "not (browser or cluster or install or slow)"

# These two need Node.js.
bundle: node_modules/.package-lock.json
	npm run --silent format
	npm run --silent build

lint: .venv/installed-dev node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	npm run --silent lint

# The tests again, with the lowest version of each dependency that the package allows.
lowest: .venv/installed-dev
	$(BIN)/uv venv --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip install --python .venv-lowest --resolution lowest-direct -e ".[dev]"
	$(subst .venv,.venv-lowest,$(BIN))/python $(PYTEST) -m "not install"

node_modules/.package-lock.json: package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund

.venv/pyvenv.cfg:
	@$(PYTHON) $(NEW_ENOUGH)
	$(PYTHON) -m venv --clear .venv || { rm -rf .venv; exit 1; }

.venv/installed: $(NEEDS) | .venv/pyvenv.cfg
	$(BIN)/python -m pip install -e .
	touch $@

.venv/installed-dev: $(NEEDS) | .venv/pyvenv.cfg
	$(BIN)/python -m pip install -e ".[dev]"
	touch $@ .venv/installed .venv/installed-viewer
