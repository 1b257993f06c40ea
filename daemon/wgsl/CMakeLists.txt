file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(gpuserve_wgsl STATIC ${sources})
target_link_libraries(gpuserve_wgsl PUBLIC gpuserve_base)
