find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB test_sources CONFIGURE_DEPENDS unit/*.cpp support/*.cpp)
add_executable(unit_tests ${test_sources})
target_include_directories(unit_tests PRIVATE .)
target_link_libraries(unit_tests PRIVATE gputopo_internal GTest::gtest_main rapidcheck)
target_compile_definitions(unit_tests PRIVATE GPUTOPO_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Tests take longer to optimise than to run.
target_compile_options(unit_tests PRIVATE -O0)

add_subdirectory(standins)

add_test(NAME unit COMMAND unit_tests)
set_tests_properties(unit PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
