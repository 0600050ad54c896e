# Everything runs in a virtual environment that the first target to need it creates.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
# The torch that the tests are run against. Add pip options here to choose another build.
TORCH ?= torch==2.13.0
# The real data that the benchmarks and some tests read; without it they skip.
export GBALD_DATA ?= $(abspath ../shared/data)
# napf is needed only for a header; this spares its own build where it has no wheel.
export CMAKE_ARGS += -DNAPF_BUILD_PYTHON=OFF

CPP := $(shell find cpp bindings examples -name '*.cpp' -o -name '*.hpp')
BUILD_FILES := pyproject.toml CMakeLists.txt cpp/CMakeLists.txt cmake/nanoflann.cmake

.PHONY: demo test lint format sanitize bench clean

demo: $(VENV)/.built
	$(BIN)/gbald demo

test: $(VENV)/.built $(VENV)/.test
	$(BIN)/pytest $(PYTEST_ARGS)

lint: $(VENV)/.built $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror $(CPP)
	$(BIN)/mypy

format: $(VENV)/.lint
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CPP)

# The core's own tests, without Python. Try SANITIZE=thread too.
SANITIZE ?= address,undefined
comma := ,
CORE_BUILD = build/core-$(subst $(comma),-,$(SANITIZE))
sanitize: $(VENV)/.core
	PATH="$(BIN):$$PATH" cmake -S . -B $(CORE_BUILD) -G Ninja -DCMAKE_BUILD_TYPE=None \
		-DCMAKE_CXX_FLAGS="-O1 -g1" -DGBALD_TESTS=ON -DGBALD_SANITIZE=$(SANITIZE) \
		-DPython_EXECUTABLE=$(BIN)/python
	$(BIN)/cmake --build $(CORE_BUILD)
	$(BIN)/ctest --test-dir $(CORE_BUILD) --output-on-failure

# BENCH_ARGS="-k knn" measures some workloads again; the page keeps the others' last results.
# The variables that are unset would hold NumPy's OpenBLAS to an older processor's code.
bench: $(VENV)/.built $(VENV)/.bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/pytest tests/benchmarks \
		-W ignore --benchmark-autosave --benchmark-columns=min,median,rounds $(BENCH_ARGS)
	PYTHONPATH=tests $(BIN)/python -m benchmarks.report .benchmarks docs

clean:
	rm -rf $(VENV) build dist

$(VENV)/.created:
	$(PYTHON) -m venv $(VENV)
	$(PIP) "pip>=25.1"
	touch $@

$(VENV)/.built: $(VENV)/.created $(CPP) $(BUILD_FILES)
	$(PIP) --editable .
	touch $@

# batchbald_redux is an oracle. It asks for torchvision, which the part we call does not need.
$(VENV)/.test: $(VENV)/.created pyproject.toml
	$(PIP) $(TORCH)
	$(PIP) --group test
	$(PIP) --no-deps batchbald_redux==2.0.5 toma
	touch $@

$(VENV)/.bench: $(VENV)/.test
	$(PIP) --group bench
	touch $@

$(VENV)/.lint $(VENV)/.core: $(VENV)/.%: $(VENV)/.created pyproject.toml
	$(PIP) --group $*
	touch $@
