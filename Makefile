PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The PyTorch reference for parity tests and benchmarks. They skip without it.
BASELINE ?= ../shared/baseline/torch_baseline.py
GPU := $(if $(shell command -v nvidia-smi),[gpu])

.PHONY: install demo test smoke benchmark

install: $(VENV)/.installed

demo: install
	$(BIN)/python examples/demo.py runs/demo

test: $(VENV)/.dev $(if $(wildcard $(BASELINE)),$(VENV)/.torch)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	BASELINE=$(BASELINE) $(BIN)/pytest -n 2 --dist loadfile

smoke: install
	$(BIN)/python examples/smoke.py runs/smoke

benchmark: $(VENV)/.dev $(if $(wildcard $(BASELINE)),$(VENV)/.torch)
	$(BIN)/python -m benchmarks $(if $(wildcard $(BASELINE)),--baseline=$(BASELINE))

$(VENV)/.installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable ".$(GPU)"
	touch $@

# PySODMetrics comes without its dependencies, whose caps would hold back NumPy and OpenCV.
$(VENV)/.dev: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable ".[dev]"
	$(BIN)/pip install --quiet --no-deps pysodmetrics==1.6.2
	touch $@

$(VENV)/.torch: $(VENV)/.installed
	$(BIN)/pip install --quiet torch==2.13.0
	touch $@
