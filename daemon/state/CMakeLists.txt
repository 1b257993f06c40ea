add_layer(gpuserve_state)
target_link_libraries(gpuserve_state PUBLIC gpuserve_base PRIVATE PkgConfig::xxhash)
