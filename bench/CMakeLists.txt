# The package's Python has pytest, which the launcher of MPI jobs needs.
if(GPUTOPO_PYTHON AND Python_EXECUTABLE)
  set(bench_python "${Python_EXECUTABLE}")
else()
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  set(bench_python "${Python3_EXECUTABLE}")
endif()
find_package(benchmark REQUIRED)

# What is timed inside a process. Each bench_NAME.py picks its own cases from it.
file(GLOB benchmark_sources CONFIGURE_DEPENDS *.cpp)
add_executable(library_benchmarks ${benchmark_sources})
target_link_libraries(library_benchmarks PRIVATE gputopo_internal benchmark::benchmark_main)
gputopo_unite_layers(library_benchmarks)

add_executable(reader_cost readers/cost.cpp)
target_link_libraries(reader_cost PRIVATE gputopo_internal)

add_executable(tuned_model predictions/tuned_model.cpp)
target_link_libraries(tuned_model PRIVATE gputopo_internal)

add_custom_target(bench
  COMMAND "${CMAKE_COMMAND}" -E env "GPUTOPO_BUILD_DIR=${PROJECT_BINARY_DIR}"
          "${bench_python}" "${CMAKE_CURRENT_SOURCE_DIR}/run.py"
  DEPENDS gputopo_command library_benchmarks reader_cost tuned_model
  USES_TERMINAL)
foreach(optional IN ITEMS gputopo_python gputopo_mpi_command)
  if(TARGET ${optional})
    add_dependencies(bench ${optional})
  endif()
endforeach()
