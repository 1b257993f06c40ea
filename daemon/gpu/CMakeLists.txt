add_layer(gpuserve_gpu)
target_link_libraries(gpuserve_gpu PUBLIC gpuserve_base PkgConfig::spirv_headers
                      PRIVATE PkgConfig::vulkan)
