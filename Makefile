PYTHON ?= python3
GAME ?= tic_tac_toe
BIN := .venv/bin

.PHONY: train test test-quick test-slow lint install

train: .venv/installed
	$(BIN)/azero train "$(GAME)" $(ARGS)

test: install
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

test-quick: install
	$(BIN)/pytest -n 2 --dist loadfile @tests/quick.txt $(ARGS)

test-slow: install
	$(BIN)/pytest -n 2 -m slow $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed-dev

.venv/installed .venv/installed-dev: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "azero needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".$(if $(findstring dev,$@),[dev])"
	touch .venv/installed $@
