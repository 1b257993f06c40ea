string(REGEX MATCH "^[0-9]+" shaderc_year ${shaderc_VERSION})

add_library(
  gpuserve_shader STATIC
  compile.c digest.c disk_cache.c shaders.c
  # Users' kernels
  child.c interface_wire.c messages.c module.c target.c wire.c)
target_compile_definitions(gpuserve_shader PRIVATE SHADERC_VERSION="${shaderc_VERSION}"
                                                   SHADERC_YEAR=${shaderc_year})
target_link_libraries(gpuserve_shader PUBLIC gpuserve_base
                      PRIVATE gpuserve_kernels PkgConfig::shaderc PkgConfig::gnutls)
