# Each target sets up what it needs in .venv. Set PYTHON to choose the interpreter.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet

.PHONY: demo test lint bench accuracy build check-install clean

demo: build
	$(BIN)/python examples/backtest_eu_stock_markets.py

test: lint build
	@isas=$$($(BIN)/python -c 'from fastcop._core.kernels import RUNNABLE; print(*RUNNABLE)') && \
	for isa in $$isas; do \
		echo "Testing the $$isa kernels"; \
		FASTCOP_ISA=$$isa $(BIN)/python -m pytest -q || exit 1; \
	done

lint: .venv/test.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint csrc/*/*.pyx csrc/*/*.pxd
	$(BIN)/mypy
	$(BIN)/lint-imports

# Without its dependencies, as copulae would hold pandas back.
bench: .venv/test.done build
	$(PIP) --no-deps copulae wrapt
	$(PIP) pyscarcopula
	$(BIN)/python -m pytest -q benchmarks --benchmark-quiet --benchmark-max-time=0.3 --benchmark-min-time=0.0002

accuracy: .venv/test.done build
	$(BIN)/python -m benchmarks.kcr_accuracy
	$(BIN)/python -m benchmarks.rejection_rates

# Recompiles only what changed.
build: .venv/base.done
	$(BIN)/python setup.py --quiet build_ext --inplace

check-install: .venv/test.done
	sh tools/check_install.sh $(BIN)/python

clean:
	rm -rf .venv build dist *.egg-info fastcop/_kernels/*/*.so

# pip would compile in a folder that it then deletes, so the kernels are left to `build`.
.venv/base.done: pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) 'pip>=25.1'
	$(PIP) --group build
	FASTCOP_BUILD_ISA= $(PIP) --no-build-isolation --editable '.[plot]'
	touch $@

.venv/test.done: .venv/base.done
	$(PIP) --group test
	touch $@
