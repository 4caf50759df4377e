PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
NEEDS := pyproject.toml requirements-viewer.txt requirements-training.txt
# In the files' own order, which starts with the browser's: left to the end, they keep one core waiting.
PYTEST := -m pytest -n 2 --dist loadfile --no-loadscope-reorder

.PHONY: run test bundle lint lowest

run: .venv/pyvenv.cfg
	$(BIN)/python scripts/start.py

test: .venv/installed-dev
	$(BIN)/python $(PYTEST)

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
	$(PYTHON) -m venv .venv

.venv/installed: $(NEEDS) | .venv/pyvenv.cfg
	$(BIN)/python -m pip install -e .
	touch $@

.venv/installed-dev: $(NEEDS) | .venv/pyvenv.cfg
	$(BIN)/python -m pip install -e ".[dev]"
	touch $@ .venv/installed .venv/installed-viewer
