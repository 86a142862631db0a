# Each target first creates the environment in venv/, if it is missing or out of date.
# Not .venv: tox keeps a file of that name.
PYTHON ?= python3
VENV ?= venv
BIN := $(VENV)/bin

.PHONY: run test lint benchmarks clean

run: $(VENV)/.all
	$(BIN)/uqbench run $(ARGS)

test: $(VENV)/.all,test
	$(BIN)/pytest -n auto --maxprocesses 4 $(ARGS)

lint: $(VENV)/.all,lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: $(VENV)/.all,test
	$(BIN)/pytest tests/benchmarks $(ARGS)

clean:
	rm -rf $(VENV) .tox dist

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "uqbench needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

# The stamp's name lists the extras that were installed.
.PRECIOUS: $(VENV)/.%
$(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -c constraints.txt -e ".[$*]"
	@touch $@
