# For conda-forge: rattler-build build --recipe recipe --channel conda-forge
# A feedstock replaces the source's path with the url and sha256 of a release.
context:
  version: 0.1.0

package:
  name: gputopo
  version: ${{ version }}

source:
  path: ..

build:
  number: 0
  skip: not linux
  script:
    env:
      CMAKE_GENERATOR: Ninja
    content:
      - export CMAKE_BUILD_PARALLEL_LEVEL="$CPU_COUNT"
      - >-
        ${{ PYTHON }} -m pip install . --verbose --no-deps --no-build-isolation
        --config-settings=cmake.define.GPUTOPO_FONT="$PREFIX/fonts/DejaVuSans.ttf"

requirements:
  build:
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake
    - ninja
    - pkg-config
  host:
    - cairo
    - cli11
    - coin-or-cbc
    - coin-or-cgl
    - coin-or-clp
    - coin-or-osi
    - coin-or-utils
    - fmt
    - fontconfig
    - freetype
    - libhwloc
    - libpng
    - nanobind >=2.4
    - nlohmann_json
    - pip
    - pugixml
    - python
    - scikit-build-core >=0.11
    - utfcpp
    - yaml-cpp
    # Despite its name, it holds DejaVuSans.ttf, which is compiled in.
    - font-ttf-dejavu-sans-mono
    # The .pc files of cairo and hwloc name these.
    - expat
    - libxml2-devel
    - xorg-xorgproto
    - zlib
  run:
    - numpy >=1.22
    - python
  ignore_run_exports:
    from_package:
      - expat
      - libxml2-devel
      - zlib

tests:
  - python:
      imports:
        - gputopo
  - script:
      - gputopo select -t dgx1-v100 -n 6
      - gputopo pairs --among 'gpu[1-8]'
      - python -c "import gputopo; assert gputopo.check('dgx-h100').ok"

about:
  summary: Knows how GPUs, CPUs, NICs and switches are wired, and acts on it
  license: MIT
  license_file: LICENSE
