add_layer(gpuserve_gpu)
target_link_libraries(gpuserve_gpu PUBLIC gpuserve_base PRIVATE PkgConfig::vulkan)
