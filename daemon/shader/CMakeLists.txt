string(REGEX MATCH "^[0-9]+" shaderc_year ${shaderc_VERSION})

add_layer(gpuserve_shader)
target_compile_definitions(gpuserve_shader PRIVATE SHADERC_VERSION="${shaderc_VERSION}"
                                                   SHADERC_YEAR=${shaderc_year})
target_link_libraries(gpuserve_shader PUBLIC gpuserve_base
                      PRIVATE gpuserve_kernels PkgConfig::shaderc PkgConfig::spirv_tools
                              PkgConfig::gnutls)
