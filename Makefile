# Everything runs in a virtual environment that the first target to need it creates.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
# The torch that the tests are run against. Add pip options here to choose another build.
TORCH ?= torch==2.13.0
# Two processes halve the time of the tests, provided that idle OpenMP threads do not spin.
PYTEST_ARGS ?= -n 2 --dist loadfile -p no:benchmark
# The real data that the benchmarks and some tests read; without it they skip.
export GBALD_DATA ?= $(abspath ../shared/data)
# napf is needed only for a header; this spares its own build where it has no wheel.
export CMAKE_ARGS += -DNAPF_BUILD_PYTHON=OFF

CPP := $(shell find cpp bindings examples -name '*.cpp' -o -name '*.hpp')
BUILD_FILES := pyproject.toml CMakeLists.txt cpp/CMakeLists.txt cmake/nanoflann.cmake

.PHONY: demo test test-gpu bench-gpu lint format core sanitize neon wine macos wheel docs bench label-studio clean

demo: $(VENV)/.built
	$(BIN)/gbald demo

test: $(VENV)/.built $(VENV)/.test
	OMP_WAIT_POLICY=passive $(BIN)/pytest $(PYTEST_ARGS)

# GPU=simulated rehearses these two on the CPU.
GPU ?= cuda
test-gpu: $(VENV)/.built $(VENV)/.test
	OMP_WAIT_POLICY=passive $(BIN)/pytest --gpu=$(GPU) tests/kernels tests/strategies tests/deep \
		$(PYTEST_ARGS)

bench-gpu: $(VENV)/.built $(VENV)/.test
	$(BIN)/pytest --gpu=$(GPU) tests/benchmarks/test_gpu.py -q -W ignore -p no:benchmark $(BENCH_ARGS)

lint: $(VENV)/.built $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror $(CPP)
	$(BIN)/mypy

format: $(VENV)/.lint
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CPP)

# The core's own tests and its example, without Python: $(call core_tests,FOLDER,CMAKE OPTIONS).
define core_tests
	PATH="$(BIN):$$PATH" cmake -S . -B build/$(1) -G Ninja -DGBALD_TESTS=ON \
		-DPython_EXECUTABLE=$(BIN)/python $(2)
	$(BIN)/cmake --build build/$(1)
	$(BIN)/ctest --test-dir build/$(1) --output-on-failure
endef

# Try CXX=clang++ too.
core: $(VENV)/.core
	$(call core_tests,core-$(notdir $(CXX)),-DCMAKE_CXX_COMPILER=$(CXX) -DGBALD_WERROR=ON)

# Try SANITIZE=thread too.
SANITIZE ?= address,undefined
comma := ,
SANITIZED = -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="-O1 -g1" -DGBALD_SANITIZE=$(SANITIZE)
sanitize: $(VENV)/.core
	$(call core_tests,core-$(subst $(comma),-,$(SANITIZE)),$(SANITIZED))

# Three batches through a real Label Studio server on loopback.
label-studio: $(VENV)/.built $(VENV)/.test build/label-studio/.installed
	LABEL_STUDIO=$(abspath build/label-studio/bin/label-studio) \
		$(BIN)/pytest tests/campaign/live_label_studio.py

# The server pins its own versions of what gbald needs, so it gets its own environment.
build/label-studio/.installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check "label-studio==1.23.*"
	touch $@

# Needs Debian's g++-aarch64-linux-gnu and qemu-user.
neon: $(VENV)/.core
	$(call core_tests,core-neon,--toolchain cmake/aarch64-qemu.cmake)

# The core for another system, by zig's Clang: $(call cross_build,FOLDER,TARGET).
ZIG = $(shell $(BIN)/python -c "import ziglang; print(ziglang.__path__[0])")/zig
define cross_build
	export PATH="$(BIN):$$PATH" ZIG=$(ZIG) ZIG_TARGET=$(2) && \
	cmake -S . -B $(1) -G Ninja --toolchain cmake/zig.cmake -DGBALD_WERROR=ON \
		-DPython_EXECUTABLE=$(BIN)/python && cmake --build $(1)
endef

# This only shows that the core compiles for Apple's processors.
macos: $(VENV)/.cross
	$(call cross_build,build/macos,aarch64-macos.11.0)

# The tests that need no torch, on Windows' Python under Wine. Needs Debian's wine and wine64, and
# micromamba. Try WINE_NUMPY=1.24.4 too. With NumPy 1, the default integer has 32 bits there.
WINE_NUMPY ?= 1.26.4
WINE_TESTS ?= tests/kernels tests/strategies tests/campaign tests/test_windows.py
WINE := $(abspath build/wine)
WINE_PACKAGES := $(WINE)/numpy-$(WINE_NUMPY)
WINDOWS_CXX = $(ZIG) c++ -target x86_64-windows-gnu
wine: SHELL := bash -o pipefail
wine: $(WINE)/_core.pyd $(WINE_PACKAGES)/.installed
	rm -rf $(WINE_PACKAGES)/gbald
	cp -r python/gbald $(WINE_PACKAGES)
	cp $< $(WINE_PACKAGES)/gbald
	@# Under Wine, Python starts only if its standard streams are pipes or a terminal.
	true | WINEPREFIX=$(WINE)/prefix WINEDEBUG=-all PYTHONPATH=Z:$(WINE_PACKAGES) \
		wine $(WINE)/python/python.exe -m pytest -q $(WINE_TESTS) 2>&1 | cat

$(WINE)/python/python.exe:
	micromamba create --yes --quiet --prefix $(@D) -c conda-forge --platform win-64 python=3.11

# pip picks dependencies for this system, so those that only Windows needs are named here.
# The newest typer needs pydantic, whose compiled part does not load under Wine 8.
$(WINE_PACKAGES)/.installed: pyproject.toml | $(VENV)/.cross
	$(BIN)/python -c "import tomllib; print(*tomllib.load(open('$<', 'rb'))['project']['dependencies'], sep='\n')" \
		| $(PIP) --target $(@D) --upgrade --no-compile --no-warn-conflicts \
		--platform win_amd64 --python-version 3.11 --only-binary :all: \
		-r /dev/stdin numpy==$(WINE_NUMPY) pyarrow==17.0.0 typer==0.20.0 \
		pytest hypothesis pandas openpyxl colorama tzdata
	touch $@

$(WINE)/core/cpp/libgbald.a: $(CPP) $(BUILD_FILES) | $(VENV)/.cross
	$(call cross_build,$(WINE)/core,x86_64-windows-gnu)

$(WINE)/%.obj: bindings/%.cpp $(wildcard bindings/*.hpp cpp/include/gbald/*.hpp) $(WINE)/python/python.exe | $(VENV)/.cross
	$(WINDOWS_CXX) -std=c++20 -O0 -fno-sanitize=undefined -g0 -Icpp/include -isystem $(WINE)/python/include \
		-isystem $(shell $(BIN)/python -c "import pybind11; print(pybind11.get_include())") -c $< -o $@

$(WINE)/_core.pyd: $(WINE)/core/cpp/libgbald.a $(patsubst bindings/%.cpp,$(WINE)/%.obj,$(wildcard bindings/*.cpp))
	$(WINDOWS_CXX) -shared $^ $(WINE)/python/libs/python311.lib -o $@

# The wheel is built from the sdist, which shows that the sdist is whole. For Linux.
wheel: $(VENV)/.wheel
	rm -rf dist
	$(BIN)/python -m build --outdir dist
	PATH="$(BIN):$$PATH" auditwheel repair --wheel-dir dist dist/*-linux_*.whl
	rm dist/*-linux_*.whl

docs: $(VENV)/.docs
	PATH="$(BIN):$$PATH" NO_MKDOCS_2_WARNING=1 mkdocs build --strict

# BENCH_ARGS="-k knn" measures some workloads again; the page keeps the others' last results.
# The variables that are unset would hold NumPy's OpenBLAS to an older processor's code.
bench: $(VENV)/.built $(VENV)/.bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/pytest tests/benchmarks \
		-W ignore --benchmark-autosave --benchmark-columns=min,median,rounds $(BENCH_ARGS)
	PYTHONPATH=tests $(BIN)/python -m benchmarks.report .benchmarks docs

clean:
	rm -rf $(VENV) build dist site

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

$(addprefix $(VENV)/.,lint core cross wheel docs): $(VENV)/.%: $(VENV)/.created pyproject.toml
	$(PIP) --group $*
	touch $@
