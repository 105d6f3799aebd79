# Stand-ins for vendors' libraries, each compiled against the vendor's own header.

option(GPUTOPO_REQUIRE_STANDINS "Fail, not warn, if a vendor's header is missing" OFF)

# Sets RESULT to a folder with HEADER in a version that has the name NEEDED, or to nothing.
function(find_vendor_header result header needed)
  file(GLOB folders "${PROJECT_BINARY_DIR}/vendor/*" "$ENV{CONDA_PREFIX}/targets/*/include")
  foreach(folder IN LISTS GPUTOPO_VENDOR_INCLUDE folders
                 ITEMS "$ENV{CUDA_HOME}/include" /usr/local/cuda/include)
    if(EXISTS "${folder}/${header}")
      file(STRINGS "${folder}/${header}" found REGEX "${needed}" LIMIT_COUNT 1)
      if(found)
        set(${result} "${folder}" PARENT_SCOPE)
        return()
      endif()
    endif()
  endforeach()
  set(level WARNING)
  if(GPUTOPO_REQUIRE_STANDINS)
    set(level FATAL_ERROR)
  endif()
  message(${level} "No recent ${header}, so its stand-in cannot be built or tested. 'make test' "
                   "fetches it; -DGPUTOPO_VENDOR_INCLUDE=FOLDER names a copy.")
  set(${result} "" PARENT_SCOPE)
endfunction()

find_vendor_header(nvml_include nvml.h nvmlGpuFabricInfo_v3_t)
if(nvml_include)
  add_library(nvml_machines OBJECT nvml_machines.cpp nvml_layout.cpp)
  target_include_directories(nvml_machines SYSTEM PUBLIC "${nvml_include}")
  target_include_directories(nvml_machines PRIVATE "${PROJECT_SOURCE_DIR}/src")
  # The warning refuses a function whose name the header lacks.
  target_compile_options(nvml_machines PUBLIC -O0 -Werror=missing-declarations)
  foreach(driver IN ITEMS nvml nvml_old)
    add_library(${driver}_standin MODULE nvml_library.cpp)
    target_link_libraries(${driver}_standin PRIVATE nvml_machines)
    set_target_properties(${driver}_standin PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1
                          LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/standins/${driver}")
  endforeach()
  target_compile_definitions(nvml_old_standin PRIVATE OLD_DRIVER)
  # Linters see the file once, with all of its functions.
  set_target_properties(nvml_old_standin PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()
