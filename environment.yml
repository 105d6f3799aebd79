# What the build, tests and benchmarks need, without root. scripts/packages has the same for apt.
#   conda env create -f environment.yml && conda activate gputopo
name: gputopo
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Build
  - cairo
  - cli11
  - cmake >=3.22
  - coin-or-cbc
  - coin-or-clp
  - cxx-compiler
  - fmt
  - libhwloc
  - make
  - ninja
  - nlohmann_json
  - pkg-config
  - pugixml
  # Tests
  - cuda-cudart-dev >=13
  - cuda-nvml-dev >=13
  - gmock
  - graphviz
  - gtest
  - openmpi
  - pip
  - pytest
  - python >=3.10
  - rapidcheck
  # Benchmarks
  - benchmark
