add_library(
  gpuserve_compiler STATIC
  build.c compiler.c glsl.c language.c trial.c
  # SPIR-V
  constants.c entry.c harden.c measure.c reflect.c restrict.c specialise.c spirv.c trace.c)
target_link_libraries(gpuserve_compiler PUBLIC gpuserve_shader gpuserve_gpu
                      PRIVATE gpuserve_wgsl PkgConfig::shaderc PkgConfig::spirv_headers
                              PkgConfig::spirv_tools)
