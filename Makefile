PYTHON ?= python3
PORT ?= 8000
LABS ?= labs/*.ipynb
BENCHMARKS ?= helper validity varoquaux model_ranking lab39a lab39b random_actions browser
BIN := .venv/bin
PARALLEL := -n auto --maxprocesses 4 --dist loadscope --no-loadscope-reorder
PYTHON_VERSION := $(shell cat .python-version)
CHECK_VERSION := import sys; assert sys.version_info >= tuple(map(int, "$(PYTHON_VERSION)".split(".")))
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps -r
LOCK := $(BIN)/uv pip compile --quiet --universal --python-version $(PYTHON_VERSION) \
	--no-annotate --custom-compile-command "make lock"

# uv compiles no bytecode, so without a cache each kernel would compile SciPy again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: serve site test test-helper lint lint-python refresh bench lock new-venv

serve: site
	$(BIN)/python _build/html/serve.py --port $(PORT)

site: .venv/book-installed
	$(BIN)/jupyter-book build .

test: .venv/tests-installed site
	$(BIN)/python -m pytest $(PARALLEL) $(ARGS)

test-helper: .venv/tests-installed
	$(BIN)/python -m pytest $(PARALLEL) tests/helper labs/fmrilabs $(ARGS)

lint: lint-python site
	cd _ext && npm run --silent lint

lint-python: .venv/tests-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

refresh: .venv/book-installed
	TQDM_DISABLE=1 $(BIN)/python -m nbconvert --to notebook --execute --inplace \
		--Exporter.preprocessors=nbconvert.preprocessors.CoalesceStreamsPreprocessor \
		--ExecutePreprocessor.record_timing=False $(LABS)

bench: .venv/tests-installed site
	for name in $(BENCHMARKS); do \
		PYTHONPATH=labs:_ext:tests $(BIN)/python tests/bench/$$name.py || exit; \
	done

lock: .venv/book-installed
	$(LOCK) pyproject.toml --group book -o requirements.txt $(ARGS)
	$(LOCK) --group test -c requirements.txt --overrides tests/overrides.txt \
		-o tests/requirements.txt $(ARGS)

new-venv:
	@"$(PYTHON)" -c '$(CHECK_VERSION)' 2>/dev/null || { \
		echo "The book needs Python $(PYTHON_VERSION) or later, and '$(PYTHON)' is missing or older."; \
		echo "Install it from python.org, then: make $(MAKECMDGOALS) PYTHON=python$(PYTHON_VERSION)"; \
		exit 1; } >&2
	"$(PYTHON)" -m venv --clear .venv

# Recreate .venv if it is missing or incomplete, or if its Python is gone or too old.
ifneq ($(shell $(BIN)/python -c '$(CHECK_VERSION); import pip; print("ok")' 2>/dev/null),ok)
.venv/book-installed: new-venv
endif

.venv/book-installed: requirements.txt
	$(BIN)/python -m pip install --quiet --constraint requirements.txt uv
	$(INSTALL) requirements.txt
	touch $@

.venv/tests-installed: tests/requirements.txt .venv/book-installed
	$(INSTALL) tests/requirements.txt
	touch $@
