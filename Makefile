PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench pins

demo: .venv
	$(BIN)/tailspan demo $(ARGS)

test: .venv
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: .venv
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv
	$(BIN)/python -m benchmarks $(ARGS)

# The folder is dated in the past until the install succeeds, so that an interrupted one is tried again.
.venv: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Tailspan needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	@touch -t 200001010000 .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	@touch .venv

# Pins what .venv holds now.
pins:
	$(BIN)/pip freeze --exclude-editable > constraints.txt
