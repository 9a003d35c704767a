# A thin front for the CMake presets: default, dev and sanitize. For example: make test PRESET=sanitize
PRESET ?= default
BUILD := build$(if $(filter-out default,$(PRESET)),-$(PRESET))

.PHONY: all configure run mpi package test test-slow coverage lint format clean

all: configure
	cmake --build --preset $(PRESET)

configure:
	@scripts/setup.sh build
	@test -f $(BUILD)/build.ninja || cmake --preset $(PRESET)

run: all
	@scripts/first_run.sh $(BUILD)/bin/gpuvet

mpi: configure
	@scripts/setup.sh mpi
	cmake --preset $(PRESET)
	cmake --build --preset $(PRESET)

package:
	@scripts/package.sh

test: all
	@scripts/setup.sh mpi test
	cmake --preset $(PRESET) -DGPUVET_TESTS=ON -DAXISFLIP_PYTHON=ON -DPython_EXECUTABLE="$(CURDIR)/.deps/python/bin/python"
	cmake --build --preset $(PRESET)
	ctest --preset $(PRESET) -j 2

# The installed wheel with PyTorch and JAX, the pages in a browser, deploy/ on a real Slurm, API server and Prometheus,
# the doctor on real wheels, and the last commit's axisflip through FetchContent.
test-slow: test coverage
	@scripts/setup.sh slow-test
	.deps/frameworks/bin/pip install --quiet --force-reinstall --no-deps .
	.deps/frameworks/bin/pytest -q -p no:cacheprovider axisflip/python/tests
	cd tests && GPUVET_BUILD=../$(BUILD) /usr/bin/python3 -B -m pytest -q -p no:cacheprovider browser slurm kubernetes wheels
	rm -rf $(BUILD)/fetched
	cmake -G Ninja -S axisflip/tests/consumer -B $(BUILD)/fetched -DAXISFLIP_REPOSITORY="file://$(CURDIR)" -DAXISFLIP_CUDA=OFF
	cmake --build $(BUILD)/fetched
	$(BUILD)/fetched/consumer

# Compiles each file alone, and shows how much of the code for several GPUs the simulated machines of `make test` run.
coverage:
	@scripts/setup.sh build mpi test coverage
	cmake --preset coverage
	cmake --build build-coverage
	find build-coverage -name '*.gcda' -delete
	ctest --test-dir build-coverage --output-on-failure -R several_gpus
	gcovr --root . build-coverage/src --fail-under-line 85 --filter 'src/checks/(link/peer|collective/)' \
	  --filter 'src/run/(gpu_group|peer_schedule|runner|run_state|supervisor)'

lint:
	@scripts/setup.sh build test lint
	scripts/lint.sh

format:
	@scripts/setup.sh lint
	scripts/lint.sh --fix

clean:
	rm -rf build build-*
