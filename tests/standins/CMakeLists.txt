# Stand-ins for vendors' libraries, each compiled against the vendor's own header.

option(GPUTOPO_REQUIRE_STANDINS "Fail, not warn, if a vendor's header is missing" OFF)

# The library calls drivers through its own types of the same layout, which Clang's check would refuse.
if(GPUTOPO_SANITIZE)
  add_compile_options($<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
endif()

# Sets RESULT to a folder with HEADER in a version that has the name NEEDED, or to nothing.
function(find_vendor_header result header needed)
  file(GLOB folders "${PROJECT_BINARY_DIR}/vendor/*" "$ENV{CONDA_PREFIX}/targets/*/include")
  foreach(folder IN LISTS GPUTOPO_VENDOR_INCLUDE folders
                 ITEMS "$ENV{CUDA_HOME}/include" /usr/local/cuda/include /opt/rocm/include)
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

# Both runtimes share a folder, so that a test of one also hides the machine's real other one.
add_library(runtime_gpus OBJECT runtime_gpus.cpp simulated_gpus.cpp)
target_compile_options(runtime_gpus PUBLIC -O0 -Werror=missing-declarations)
function(add_runtime_standin runtime include name suffix)
  if(include)
    add_library(${runtime}_standin MODULE ${runtime}_library.cpp)
    target_include_directories(${runtime}_standin SYSTEM PRIVATE "${include}")
    target_compile_definitions(${runtime}_standin PRIVATE ${ARGN})
    target_link_libraries(${runtime}_standin PRIVATE runtime_gpus)
    set_target_properties(${runtime}_standin PROPERTIES OUTPUT_NAME ${name} SUFFIX ${suffix}
                          LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/standins/runtimes")
  endif()
endfunction()

find_vendor_header(cuda_include cuda.h cuDeviceGetUuid_v2)
add_runtime_standin(cuda "${cuda_include}" cuda .so.1)

set(ptxas_required ${GPUTOPO_REQUIRE_STANDINS})

# HIP's header comes from apt or ROCm, so a machine with neither can still run the other tests.
if(GPUTOPO_REQUIRE_STANDINS)
  execute_process(COMMAND apt-cache show libamdhip64-dev RESULT_VARIABLE apt_lacks_hip
                  OUTPUT_QUIET ERROR_QUIET)
  if(apt_lacks_hip)
    set(GPUTOPO_REQUIRE_STANDINS OFF)
  endif()
endif()
find_vendor_header(hip_include hip/hip_runtime_api.h hipDeviceGetUuid)
add_runtime_standin(hip "${hip_include}" amdhip64 .so.7 __HIP_PLATFORM_AMD__)
add_runtime_standin(hiprtc "${hip_include}" hiprtc .so.7 __HIP_PLATFORM_AMD__)

add_executable(list_visible_gpus list_visible_gpus.cpp)
target_link_libraries(list_visible_gpus PRIVATE gputopo)

add_executable(run_copies run_copies.cpp)
target_link_libraries(run_copies PRIVATE gputopo_internal)

# The tests assemble the embedded PTX, and look for the assembler here.
file(GLOB fetched_tools "${PROJECT_BINARY_DIR}/vendor/*")
find_program(ptxas ptxas HINTS ${fetched_tools} PATHS "$ENV{CUDA_HOME}/bin" /usr/local/cuda/bin NO_CACHE)
if(ptxas)
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/standins")
  file(CREATE_LINK "${ptxas}" "${PROJECT_BINARY_DIR}/standins/ptxas" SYMBOLIC)
elseif(ptxas_required)
  message(FATAL_ERROR "The tests need ptxas. 'make test' fetches it; any on the PATH will do.")
endif()
