# Where scikit-build-core wants things: the install prefix itself becomes site-packages.
set(CMAKE_INSTALL_BINDIR "${SKBUILD_SCRIPTS_DIR}")
set(CMAKE_INSTALL_DATAROOTDIR "${SKBUILD_DATA_DIR}/share")
# Libraries from a cluster's modules are then found with those modules unloaded.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
