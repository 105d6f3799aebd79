# Builds everything under the address and undefined-behaviour sanitizers. A report ends the program.
set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
add_compile_options(${sanitizers} -fno-omit-frame-pointer)
add_link_options(${sanitizers})
add_compile_definitions(_GLIBCXX_ASSERTIONS)
# Older sanitizers fail at random where the kernel places a program with 32 random bits.
string(APPEND CMAKE_EXE_LINKER_FLAGS " -no-pie")

if(GPUTOPO_FUZZ)
  # Tracing comparisons would mostly trace the sanitizers' own, at half of the fuzzer's speed.
  add_compile_options(-O1 -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp)
else()
  set(reports "${PROJECT_BINARY_DIR}/sanitizer-reports")
  file(MAKE_DIRECTORY "${reports}")
  configure_file(cmake/sanitizer_options.cpp.in sanitizer_options.cpp @ONLY)
  add_library(sanitizer_options OBJECT "${PROJECT_BINARY_DIR}/sanitizer_options.cpp")
  link_libraries("$<BUILD_INTERFACE:$<TARGET_OBJECTS:sanitizer_options>>")
endif()
