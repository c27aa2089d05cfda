PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo test lint diagnose-only

demo: .venv/installed
	$(BIN)/bearingdx demo

test: .venv/installed-dev
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# Everything but the libraries that only training needs, which are most of the download.
diagnose-only: | $(BIN)/python
	$(BIN)/python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")' \
		| grep -vE '^(torch|timm|scikit-learn)' > .venv/diagnose-only.txt
	$(BIN)/pip install --quiet --requirement .venv/diagnose-only.txt onnxruntime
	$(BIN)/pip install --quiet --no-deps .

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@ .venv/installed
