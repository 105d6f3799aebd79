# Outside a feedstock, these stand in for conda-forge's pinning.
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
cxx_compiler: [gxx]
python: ["3.13"]
