find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS Development.SABIModule)
if(NOT nanobind_DIR)
  execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
find_package(nanobind CONFIG REQUIRED)

file(GLOB module_sources CONFIGURE_DEPENDS src/*.cpp)
if(SKBUILD_SABI_COMPONENT)
  set(abi STABLE_ABI)
endif()
nanobind_add_module(gputopo_python ${abi} NB_SUPPRESS_WARNINGS NB_DOMAIN gputopo ${module_sources})
target_link_libraries(gputopo_python PRIVATE gputopo_internal gputopo::report)
# Other modules in the process may hold their own copies of the libraries that are linked in.
target_link_options(gputopo_python PRIVATE LINKER:--exclude-libs,ALL)
gputopo_unite_layers(gputopo_python)

# With links to the Python sources beside the module, PYTHONPATH=BUILD/python finds the package.
set(package "${CMAKE_CURRENT_BINARY_DIR}/gputopo")
set_target_properties(gputopo_python PROPERTIES OUTPUT_NAME _core
                                                LIBRARY_OUTPUT_DIRECTORY "${package}")
file(GLOB package_files CONFIGURE_DEPENDS gputopo/*.py gputopo/*.pyi gputopo/py.typed)
file(MAKE_DIRECTORY "${package}")
foreach(path IN LISTS package_files)
  get_filename_component(name "${path}" NAME)
  file(CREATE_LINK "${path}" "${package}/${name}" SYMBOLIC COPY_ON_ERROR)
endforeach()

install(TARGETS gputopo_python LIBRARY DESTINATION gputopo COMPONENT python)
install(FILES ${package_files} DESTINATION gputopo COMPONENT python)
