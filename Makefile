PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# On Linux, PyPI's torch brings 4 GB of CUDA libraries. Without a driver they are never used.
HAS_NO_USE_FOR_CUDA := $(shell test "$$(uname -s)" = Linux && ! command -v nvidia-smi >/dev/null && echo yes)
TORCH_CPU_INDEX ?= https://download.pytorch.org/whl/cpu
# The test environment is compiled as it is used. Without bytecode each process starts twice as slowly.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test

run: .venv/app-installed
	$(BIN)/leafdemo serve

test: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# torchvision imports only beside the torch that it was built with, so pip's settings, which may
# add other sources, are switched off for this one step.
.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv
ifeq ($(HAS_NO_USE_FOR_CUDA),yes)
	PIP_CONFIG_FILE=/dev/null $(BIN)/pip --isolated install --quiet --retries 1 --timeout 15 \
		--constraint requirements.txt --index-url $(TORCH_CPU_INDEX) torch torchvision \
		|| echo "PyTorch's build for processors is out of reach, so the larger one is installed."
endif

.venv/app-installed: requirements.txt pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev-installed: requirements.txt pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --no-compile --editable ".[dev,mlflow,wandb]"
	touch $@ .venv/app-installed
