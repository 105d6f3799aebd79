# Cross-compiles with Debian's toolchain, against the libraries in CMAKE_SYSROOT.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)

set(libraries "${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu")
set(ENV{PKG_CONFIG_SYSROOT_DIR} "${CMAKE_SYSROOT}")
set(ENV{PKG_CONFIG_LIBDIR} "${libraries}/pkgconfig:${CMAKE_SYSROOT}/usr/share/pkgconfig")
# Debian picks BLAS and LAPACK by links that only an installation makes.
set(search "${libraries}/blas:${libraries}/lapack")
set(CMAKE_EXE_LINKER_FLAGS_INIT
    "-L${libraries}/blas -L${libraries}/lapack -Wl,-rpath-link,${search}:${libraries}")
find_program(GPUTOPO_QEMU qemu-aarch64 REQUIRED)
set(CMAKE_CROSSCOMPILING_EMULATOR "${GPUTOPO_QEMU}" -L "${CMAKE_SYSROOT}"
                                  -E "LD_LIBRARY_PATH=${search}")
