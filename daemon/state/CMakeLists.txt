add_library(gpuserve_state STATIC directory.c)
target_link_libraries(gpuserve_state PUBLIC gpuserve_base PRIVATE PkgConfig::xxhash)
