add_layer(gpuserve_compiler)
target_link_libraries(gpuserve_compiler PUBLIC gpuserve_shader gpuserve_gpu
                      PRIVATE gpuserve_wgsl PkgConfig::shaderc PkgConfig::spirv_headers
                              PkgConfig::spirv_tools PkgConfig::seccomp)
