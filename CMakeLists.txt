cmake_minimum_required(VERSION 3.22)
project(gputopo VERSION 0.1.0 LANGUAGES CXX)

option(GPUTOPO_COMMAND "Build the commands, which need CLI11 and cairo" ${PROJECT_IS_TOP_LEVEL})
option(GPUTOPO_REPORT "Build gputopo::report, which needs cairo, even without the commands" OFF)
option(GPUTOPO_INSTALL "Install the headers, libraries and packages" ${PROJECT_IS_TOP_LEVEL})
option(GPUTOPO_TESTS "Build the tests" OFF)
option(GPUTOPO_BENCHMARKS "Build the benchmarks" OFF)
option(GPUTOPO_MPI "Build gputopo-mpi and gputopo::mpi if MPI is found" ON)
option(GPUTOPO_UNITY "Compile each folder as one unit: a first build is far quicker" ON)
option(GPUTOPO_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
  if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER "")
  endif()
endif()
if(SKBUILD)
  include(cmake/wheel.cmake)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-semantic-interposition
                    $<$<BOOL:${GPUTOPO_WERROR}>:-Werror>)

# A parent project may have built its own.
foreach(package IN ITEMS fmt nlohmann_json pugixml)
  if(NOT TARGET ${package}::${package})
    find_package(${package} REQUIRED)
  endif()
endforeach()
find_package(PkgConfig REQUIRED)
include(cmake/dependencies.cmake)
gputopo_find_hwloc(REQUIRED)
gputopo_find_coin(REQUIRED)

include(cmake/unity.cmake)
include(cmake/embed.cmake)
gputopo_embed("${PROJECT_SOURCE_DIR}/catalog" "${PROJECT_BINARY_DIR}/build_data.cpp")

# Newer releases of fmt leave fmt::format out of fmt/core.h unless asked.
if(NOT fmt_VERSION OR fmt_VERSION VERSION_GREATER_EQUAL 12)
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)
endif()

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
file(GLOB_RECURSE report_sources CONFIGURE_DEPENDS src/report/*.cpp)
list(REMOVE_ITEM library_sources ${report_sources})
add_library(gputopo STATIC ${library_sources} "${PROJECT_BINARY_DIR}/build_data.cpp")
gputopo_unite_folders(gputopo)
add_library(gputopo::gputopo ALIAS gputopo)
target_compile_features(gputopo PUBLIC cxx_std_20)
target_include_directories(gputopo PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                           PRIVATE src)
target_link_libraries(gputopo PRIVATE ${CMAKE_DL_LIBS} fmt::fmt
                      $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> pugixml::pugixml
                      gputopo::coin PkgConfig::GPUTOPO_HWLOC)

# For our own programs and tests, which also use the headers beside the sources.
add_library(gputopo_internal INTERFACE)
target_include_directories(gputopo_internal INTERFACE src)
target_link_libraries(gputopo_internal INTERFACE gputopo fmt::fmt)

# Apart from the library, so that only programs that draw need cairo.
if(GPUTOPO_REPORT OR GPUTOPO_COMMAND)
  gputopo_find_cairo(REQUIRED)
  include(cmake/font.cmake)
  gputopo_embed_font("${PROJECT_BINARY_DIR}/font_data.cpp")
  add_library(gputopo_report STATIC ${report_sources} "${PROJECT_BINARY_DIR}/font_data.cpp")
  gputopo_unite_folders(gputopo_report)
  add_library(gputopo::report ALIAS gputopo_report)
  target_include_directories(gputopo_report PRIVATE src)
  target_link_libraries(gputopo_report PUBLIC gputopo
                        PRIVATE fmt::fmt $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>
                                PkgConfig::GPUTOPO_CAIRO)
endif()

if(GPUTOPO_COMMAND)
  find_package(CLI11 REQUIRED)
  add_subdirectory(app)
endif()

# MPI stays out of the library: gputopo/mpi.hpp is compiled by whoever includes it.
if(GPUTOPO_MPI)
  if(PROJECT_IS_TOP_LEVEL)
    set(MPI_CXX_SKIP_MPICXX ON CACHE BOOL "Leave out MPI's withdrawn C++ bindings")
  endif()
  find_package(MPI 3 COMPONENTS CXX)
endif()
if(GPUTOPO_MPI AND MPI_CXX_FOUND)
  add_library(gputopo_mpi INTERFACE)
  add_library(gputopo::mpi ALIAS gputopo_mpi)
  target_link_libraries(gputopo_mpi INTERFACE gputopo MPI::MPI_CXX)
  if(GPUTOPO_COMMAND)
    add_subdirectory(app/mpi)
  endif()
endif()

if(GPUTOPO_INSTALL)
  include(cmake/install.cmake)
endif()

if(GPUTOPO_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(GPUTOPO_BENCHMARKS)
  add_subdirectory(bench)
endif()
