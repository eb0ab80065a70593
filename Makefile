PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt
# These have wheels for only some machines. Without them their cases and tests are skipped.
PADDLE := "paddlepaddle; python_version < '3.14' and platform_machine != 'aarch64'"
PYPTO := "pypto; python_version < '3.13' and sys_platform == 'linux'"

.PHONY: run test test-triton lint

# ARGS go to opspec or pytest: make run ARGS="-k clamp -v"
run: $(VENV)/.run
	$(BIN)/opspec run specs/ $(ARGS)

# The tests start opspec hundreds of times, and Python may have been told to keep no bytecode.
test: $(VENV)/.test
	$(BIN)/python -m compileall -q opspec
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

# The Triton tests with the newest release, or with TRITON_VERSION=3.4. It is installed outside the venv.
test-triton: $(VENV)/.test
	other=$$(mktemp -d) && trap 'rm -rf "$$other"' EXIT && export PYTHONPATH="$$other" && \
	$(BIN)/pip install --quiet --no-deps --target "$$other" "triton$(if $(TRITON_VERSION),==$(TRITON_VERSION).*)" && \
	$(BIN)/python -c "import triton; print('Triton', triton.__version__)" && \
	$(BIN)/pytest -n 2 --dist loadfile -k triton $(ARGS)

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable ".[triton]"
	touch $@

$(VENV)/.test: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable ".[triton,jax,cuda,dask,dev]" $(PADDLE) $(PYPTO)
	touch $@ $(VENV)/.run
