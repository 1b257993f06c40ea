add_layer(gpuserve_plan)
target_link_libraries(gpuserve_plan PUBLIC gpuserve_base)

# Caches compare the details of kernel nodes as bytes, so the padding in them has to be zero for a
# repeat to be found.
include(CheckCCompilerFlag)
check_c_compiler_flag(-ftrivial-auto-var-init=zero HAVE_AUTO_VAR_INIT)
if(HAVE_AUTO_VAR_INIT)
  target_compile_options(gpuserve_plan PRIVATE -ftrivial-auto-var-init=zero)
endif()
