# Builds with gputopo's tests, or as a project of its own against an installed gputopo.
cmake_minimum_required(VERSION 3.22)
project(gputopo_examples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(gputopo REQUIRED COMPONENTS mpi)
endif()

foreach(example IN ITEMS own_gpu relay_gather)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE gputopo::mpi)
endforeach()
