find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB test_sources CONFIGURE_DEPENDS unit/*.cpp support/*.cpp)
add_executable(unit_tests ${test_sources})
if(TARGET gputopo_app)
  target_sources(unit_tests PRIVATE app/result_file_test.cpp)
  target_link_libraries(unit_tests PRIVATE gputopo_app)
endif()
gputopo_unite_layers(unit_tests)
target_include_directories(unit_tests PRIVATE .)
target_link_libraries(unit_tests PRIVATE gputopo_internal GTest::gtest_main rapidcheck)
target_compile_definitions(unit_tests PRIVATE GPUTOPO_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Tests take longer to optimise than to run.
target_compile_options(unit_tests PRIVATE -O0)

if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(standins)
endif()

# test_package.py builds these as a project of their own. This tells the linter their flags.
add_library(package_programs OBJECT EXCLUDE_FROM_ALL package/draw.cpp package/plan.cpp)
target_link_libraries(package_programs PRIVATE gputopo)

if(TARGET gputopo::mpi)
  add_executable(mpi_assign_gpu mpi/assign_gpu.cpp)
  target_link_libraries(mpi_assign_gpu PRIVATE gputopo::mpi)
  target_compile_options(mpi_assign_gpu PRIVATE -O0)
  add_subdirectory("${PROJECT_SOURCE_DIR}/examples" examples)
elseif(GPUTOPO_MPI AND GPUTOPO_REQUIRE_STANDINS)
  message(FATAL_ERROR "The tests need MPI. Install Open MPI, or set GPUTOPO_MPI=OFF.")
endif()

# The tests start programs by their paths, so under an emulator they get scripts to start.
if(CMAKE_CROSSCOMPILING_EMULATOR)
  list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "' '" emulator)
  foreach(program IN ITEMS gputopo unit_tests)
    file(GENERATE OUTPUT "${PROJECT_BINARY_DIR}/emulated/bin/${program}"
         CONTENT "#!/bin/sh\nexec '${emulator}' '${PROJECT_BINARY_DIR}/bin/${program}' \"$@\"\n"
         FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  endforeach()
endif()

add_test(NAME unit COMMAND unit_tests)
set_tests_properties(unit PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
