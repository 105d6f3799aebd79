add_library(fuzz_entries OBJECT entries.cpp host_entries.cpp job_log_entries.cpp network_entries.cpp)
target_link_libraries(fuzz_entries PUBLIC gputopo_internal gputopo::report)
target_compile_options(fuzz_entries PRIVATE $<$<NOT:$<BOOL:${GPUTOPO_FUZZ}>>:-O0>)
gputopo_unite_layers(fuzz_entries)

add_executable(replay replay.cpp)
target_link_libraries(replay PRIVATE fuzz_entries)

if(GPUTOPO_FUZZ)
  add_executable(fuzzer fuzzer.cpp)
  target_link_libraries(fuzzer PRIVATE fuzz_entries)
  # The mutator's own branches are no coverage.
  target_compile_options(fuzzer PRIVATE -fno-sanitize=fuzzer-no-link)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
