find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_package(benchmark REQUIRED)

# What is timed inside a process. Each bench_NAME.py picks its own cases from it.
file(GLOB benchmark_sources CONFIGURE_DEPENDS *.cpp)
add_executable(library_benchmarks ${benchmark_sources})
target_link_libraries(library_benchmarks PRIVATE gputopo_internal benchmark::benchmark_main)

add_executable(reader_cost readers/cost.cpp)
target_link_libraries(reader_cost PRIVATE gputopo_internal)

add_custom_target(bench
  COMMAND "${CMAKE_COMMAND}" -E env "GPUTOPO_BUILD_DIR=${PROJECT_BINARY_DIR}"
          "${Python3_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/run.py"
  DEPENDS gputopo_command library_benchmarks reader_cost
  USES_TERMINAL)
if(TARGET gputopo_python)
  add_dependencies(bench gputopo_python)
endif()
