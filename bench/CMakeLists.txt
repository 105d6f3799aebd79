find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_custom_target(bench
  COMMAND "${CMAKE_COMMAND}" -E env "GPUTOPO_BUILD_DIR=${PROJECT_BINARY_DIR}"
          "${Python3_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/run.py"
  DEPENDS gputopo_command
  USES_TERMINAL)
