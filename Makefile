# A front for CMake that also installs missing packages. docs/building.md lists the targets.

BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
WHEEL_PYTHON ?=
DIST_ARCH ?= $(shell uname -m)
FUZZ_SECONDS ?= 300
FUZZ_TARGETS ?=

GPUTOPO := $(BUILD)/bin/gputopo
# CMake reads this only for a new build folder, so one that exists keeps its generator.
GENERATOR = $${CMAKE_GENERATOR:-$$(command -v ninja >/dev/null && echo Ninja || echo Unix Makefiles)}
COMPILE = cmake --build "$(BUILD)" --parallel $(JOBS)
# The Python that the package is built for. The first use installs what it needs.
PYTHON = $$(scripts/python-env "$(BUILD)")
WITH_PYTHON = -DGPUTOPO_PYTHON=ON -DPython_EXECUTABLE="$(PYTHON)"
# No build type, since optimising under the sanitizers takes longer than the tests do.
WITH_CLANG = -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=None -DGPUTOPO_INSTALL=OFF \
  -DCMAKE_CXX_FLAGS=-gline-tables-only
SLOW_WHEN_SANITIZED = gb200-nvl72 or expands_to or huge_tables or damaged_capture or fields_of_a_machine or fields_of_a_result \
  or real_kinds_pass or endless_pipe or answers_of_the_driver
MAIN_COMMANDS = writing/test_show.py plans/test_select.py plans/test_rings.py plans/test_route.py \
  plans/test_nodes.py plans/test_pairs.py checks/test_check.py checks/test_check_hosts.py

# $(call configure,PACKAGE LISTS,CMAKE OPTIONS)
define configure
@scripts/install-packages build $(1)
$(if $(filter test,$(1)),@scripts/fetch-headers "$(BUILD)")
$(if $(findstring PYTHON=ON,$(2)),@scripts/python-env "$(BUILD)" >/dev/null)
@CMAKE_GENERATOR="$(GENERATOR)" cmake -S . -B "$(BUILD)" --log-level=WARNING \
  -DGPUTOPO_TESTS=OFF -DGPUTOPO_BENCHMARKS=OFF -DGPUTOPO_PYTHON=OFF -DGPUTOPO_UNITY=ON \
  $(2) $(CMAKE_FLAGS) || { \
  echo "gputopo: if a dependency is missing, create and activate the conda environment of" \
    "environment.yml. On Debian or Ubuntu, make installs them itself, unless a conda" \
    "environment is active ('conda deactivate' leaves it)." >&2; exit 1; }
endef

.PHONY: all demo test test-sanitized test-cluster test-kubernetes arm test-arm fuzz bench dist wheel lint format clean
.NOTPARALLEL:

all:
	$(call configure)
	$(COMPILE)

demo:
	$(call configure)
	$(COMPILE) --target gputopo_command
	$(GPUTOPO) show -t dgx1-v100
	$(GPUTOPO) select -t dgx1-v100 -n 6

test:
	$(call configure,test,-DGPUTOPO_TESTS=ON -DGPUTOPO_REQUIRE_STANDINS=ON $(WITH_PYTHON))
	$(COMPILE)
	ctest --test-dir "$(BUILD)" --output-on-failure --no-tests=error
	GPUTOPO_BUILD_DIR="$$(realpath "$(BUILD)")" scripts/pytest -n $(JOBS) tests/command
	GPUTOPO_BUILD_DIR="$$(realpath "$(BUILD)")" "$(PYTHON)" -m pytest tests/python

test-sanitized: override BUILD := $(BUILD)/sanitized
test-sanitized:
	$(call configure,test sanitize,$(WITH_CLANG) -DGPUTOPO_SANITIZE=ON -DGPUTOPO_TESTS=ON -DGPUTOPO_REQUIRE_STANDINS=ON)
	$(COMPILE)
	rm -f "$(BUILD)"/sanitizer-reports/*
	seq 0 $$(($(JOBS) - 1)) | xargs -P $(JOBS) -I SHARD_NUMBER env GTEST_SHARD_INDEX=SHARD_NUMBER \
	  GTEST_TOTAL_SHARDS=$(JOBS) RC_PARAMS="seed=1 max_success=20" UBSAN_OPTIONS=log_path=stderr \
	  ASAN_OPTIONS=detect_leaks=1:log_path=stderr "$(BUILD)/bin/unit_tests" --gtest_brief=1
	GPUTOPO_BUILD_DIR="$$(realpath "$(BUILD)")" GPUTOPO_SANITIZED=1 GPUTOPO_CORPUS=/dev/null \
	  scripts/pytest -n $(JOBS) tests/command --ignore tests/command/project \
	  -k "not ($(SLOW_WHEN_SANITIZED))"

fuzz: override BUILD := $(BUILD)/fuzz
fuzz:
	$(call configure,sanitize,$(WITH_CLANG) -DGPUTOPO_FUZZ=ON -DGPUTOPO_COMMAND=OFF -DGPUTOPO_MPI=OFF)
	$(COMPILE) --target fuzzer
	PYTHONPATH=tests/support python3 tests/fuzz/run.py "$(BUILD)/bin/fuzzer" "$(BUILD)/work" \
	  $(FUZZ_TARGETS) --seconds $(FUZZ_SECONDS) --jobs $(JOBS)

test-cluster:
	$(call configure,test cluster,-DGPUTOPO_TESTS=ON -DGPUTOPO_REQUIRE_STANDINS=ON)
	$(COMPILE) --target gputopo_command gputopo_mpi_command nvml_standin
	@scripts/fetch-torch "$(BUILD)"
	@scripts/fetch-openmpi "$(BUILD)"
	@scripts/fetch-ray "$(BUILD)"
	tests/cluster/run "$(BUILD)"

test-kubernetes:
	$(call configure,test cluster)
	$(COMPILE) --target gputopo_command
	@scripts/fetch-kubernetes "$(BUILD)"
	tests/kubernetes/run "$(BUILD)"

arm: override BUILD := $(BUILD)/arm
arm:
	@scripts/install-packages arm
	@scripts/fetch-arm-libraries "$(BUILD)/libraries"
	$(call configure,,--toolchain cmake/aarch64.cmake -DCMAKE_SYSROOT="$(abspath $(BUILD))/libraries/root" \
	  -DGPUTOPO_TESTS=ON -DGPUTOPO_MPI=OFF)
	$(COMPILE) --target gputopo_command_manual

test-arm: arm
	cmake --build "$(BUILD)/arm" --parallel $(JOBS) --target unit_tests
	RC_PARAMS="seed=1 max_success=20" "$(BUILD)/arm/emulated/bin/unit_tests" --gtest_brief=1
	GPUTOPO_BUILD_DIR="$(abspath $(BUILD))/arm/emulated" GPUTOPO_CORPUS=/dev/null \
	  scripts/pytest -n $(JOBS) $(addprefix tests/command/,$(MAIN_COMMANDS))

bench:
	$(call configure,bench,-DGPUTOPO_BENCHMARKS=ON $(WITH_PYTHON))
	$(COMPILE) --target bench

ifeq ($(DIST_ARCH),$(shell uname -m))
dist:
	python3 scripts/dist.py "$(BUILD)" $(JOBS)
else ifeq ($(DIST_ARCH),aarch64)
dist: arm
	python3 scripts/dist_arm.py "$(BUILD)"
else
dist:
	$(error DIST_ARCH is '$(DIST_ARCH)'; give aarch64, or leave it out for this machine's)
endif

wheel:
	python3 scripts/build_wheel.py "$(BUILD)" $(JOBS) $(WHEEL_PYTHON)

# The stubs are checked against the module, which is built as `make test` builds it.
lint:
	$(call configure,test bench lint,-DGPUTOPO_TESTS=ON -DGPUTOPO_BENCHMARKS=ON $(WITH_PYTHON))
	$(COMPILE) --target gputopo_python
	scripts/lint "$(BUILD)" $(JOBS)

format:
	@scripts/install-packages lint
	scripts/lint "$(BUILD)" --format

clean:
	rm -rf "$(BUILD)"
