# Defines gputopo::coin, for Cbc and Clp.
#
# Binding the symbols of their shared libraries slows the start of every command, so programs take
# the archives where all exist. Shared objects never do: the archives may not be built for that.
option(GPUTOPO_STATIC_COIN "Link COIN-OR statically into programs, if its archives exist" ON)

pkg_check_modules(COIN REQUIRED IMPORTED_TARGET cbc osi-clp clp coinutils)
add_library(gputopo::coin INTERFACE IMPORTED GLOBAL)
target_include_directories(gputopo::coin INTERFACE ${COIN_INCLUDE_DIRS})
target_compile_options(gputopo::coin INTERFACE ${COIN_CFLAGS_OTHER})

set(coin_names Cbc Cgl OsiClp Clp Osi CoinUtils)
set(coin_static ${GPUTOPO_STATIC_COIN})
foreach(name IN LISTS coin_names)
  find_library(COIN_${name}_LIBRARY ${name} HINTS ${COIN_LIBRARY_DIRS} REQUIRED)
  get_filename_component(folder "${COIN_${name}_LIBRARY}" DIRECTORY)
  if(NOT EXISTS "${folder}/lib${name}.a")
    set(coin_static OFF)
  endif()
endforeach()

set(is_program "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>")
foreach(name IN LISTS coin_names)
  set(library "${COIN_${name}_LIBRARY}")
  if(coin_static)
    get_filename_component(folder "${library}" DIRECTORY)
    set(library "$<IF:${is_program},${folder}/lib${name}.a,${library}>")
  endif()
  target_link_libraries(gputopo::coin INTERFACE "${library}")
endforeach()
if(coin_static)
  set(coin_needs ${COIN_STATIC_LIBRARIES})
  list(REMOVE_ITEM coin_needs ${coin_names} CbcSolver ClpSolver)
  target_link_libraries(gputopo::coin INTERFACE ${coin_needs})
endif()
