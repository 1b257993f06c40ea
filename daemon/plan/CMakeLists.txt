file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(gpuserve_plan STATIC ${sources})
target_link_libraries(gpuserve_plan PUBLIC gpuserve_base)
