# Every target sets up what it needs. `make train ARGS="--players 4 --minutes 3"` passes flags on.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := -m pip install --quiet --disable-pip-version-check --no-compile
PARALLEL := -n auto --dist worksteal
FRAMEWORKS := .venv-torchrl .venv-tianshou .venv-rllib .venv-trl

.PHONY: train serve test test-slow test-lowest test-newest lint format docs test-docs test-language-model test-frameworks test-ray test-package notebooks benchmark benchmark-avx2 leaderboard $(FRAMEWORKS)

train: .venv/has-train
	$(BIN)/bonny train $(ARGS)

serve: .venv/has-web
	$(BIN)/bonny serve $(ARGS)

test: .venv/has-dev
	$(BIN)/pytest $(PARALLEL) $(ARGS)

test-slow: .venv/has-dev
	$(BIN)/pytest $(PARALLEL) -m slow

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/has-docs
	$(BIN)/python scripts/site/build.py

format: .venv/has-dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

test-docs: .venv/has-dev
	$(BIN)/pytest $(PARALLEL) -m 'docs and not ray and not frameworks and not language_model'

test-language-model: .venv/has-dev .venv/has-language-model .venv-trl
	$(BIN)/pytest -m language_model

test-frameworks: .venv/has-dev .venv-torchrl .venv-tianshou
	$(BIN)/pytest -m frameworks

# Needs root, for the network namespace.
test-ray: .venv/has-dev .venv/has-ray .venv-rllib
	scripts/isolated $(BIN)/pytest -m ray

test-package: .venv/has-dev
	PYTHON=$(PYTHON) scripts/check_package.sh

test-lowest test-newest: .venv/has-dev
	PYTHON=$(PYTHON) scripts/check_versions.sh $(@:test-%=%)

# Runs the notebooks, and stores their outputs unless ARGS= is given.
notebooks: ARGS ?= --inplace
notebooks: .venv/has-dev
	$(BIN)/jupyter-execute $(ARGS) notebooks/*.ipynb

benchmark: .venv/has-benchmark
	$(BIN)/python benchmarks/throughput.py docs/images/throughput.png
	$(BIN)/python benchmarks/vector_code.py
	$(BIN)/python benchmarks/mixed_rules.py
	$(BIN)/python benchmarks/branching.py
	$(BIN)/python benchmarks/on_device.py
	$(BIN)/python benchmarks/interfaces.py
	$(BIN)/python benchmarks/network_rivals.py
	$(BIN)/python benchmarks/footprint.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/where_time_goes.py
	$(BIN)/python benchmarks/table_latency.py
	$(BIN)/python benchmarks/stopping.py
	$(BIN)/python benchmarks/training.py
	$(BIN)/python benchmarks/recurrent.py

# On x86: the same code, compiled as if the processor had AVX2 and no more. Pgx keeps all instructions.
benchmark-avx2: export NUMBA_CPU_NAME = haswell
benchmark-avx2: export NUMBA_CPU_FEATURES = +avx2,+bmi,+bmi2,+fma,+lzcnt,+popcnt
benchmark-avx2: .venv/has-benchmark
	$(BIN)/python benchmarks/throughput.py

leaderboard: .venv/has-plot
	$(BIN)/python scripts/leaderboard.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or later is needed: set PYTHON")'
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing bonny-env[$*] into .venv"
	$(BIN)/python $(INSTALL) -c constraints.txt -e ".[$*]"
	@touch $@

# These trainers pin packages against each other, so each has a venv of its own.
$(FRAMEWORKS): %: %/ready
.venv-%/ready: examples/requirements/%.txt pyproject.toml
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python $(INSTALL) -r $< -e .
	@touch $@
