# The component `development`: headers, libraries, and packages for CMake and pkg-config.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(staged "${PROJECT_BINARY_DIR}/package")
set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/gputopo")

# Counted from the .pc file's own folder, so that the prefix can move.
file(RELATIVE_PATH pc_to_headers "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig"
     "${CMAKE_INSTALL_FULL_INCLUDEDIR}")

# Each library has an export of its own, so that a program needs the dependencies of only its own.
function(gputopo_install_library target name pc_name)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS ${target} EXPORT ${target}-targets ARCHIVE COMPONENT development
          INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  install(EXPORT ${target}-targets NAMESPACE gputopo:: DESTINATION "${package_folder}"
          COMPONENT development)
  configure_file("cmake/${pc_name}.pc.in" "${staged}/${pc_name}.pc" @ONLY)
  install(FILES "${staged}/${pc_name}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig"
          COMPONENT development)
endfunction()

gputopo_install_library(gputopo gputopo gputopo)
if(TARGET gputopo_report)
  gputopo_install_library(gputopo_report report gputopo-report)
endif()
install(DIRECTORY include/gputopo TYPE INCLUDE COMPONENT development)

configure_file(cmake/gputopo-config.cmake.in "${staged}/gputopo-config.cmake" @ONLY)
write_basic_package_version_file("${staged}/gputopo-config-version.cmake"
                                 COMPATIBILITY SameMinorVersion)
install(FILES "${staged}/gputopo-config.cmake" "${staged}/gputopo-config-version.cmake"
              cmake/dependencies.cmake
        DESTINATION "${package_folder}" COMPONENT development)
