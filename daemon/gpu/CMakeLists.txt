add_library(
  gpuserve_gpu STATIC
  adapter.c descriptors.c device.c hazards.c instance.c pipeline.c queue.c result.c slab.c)
target_link_libraries(gpuserve_gpu PUBLIC gpuserve_base PRIVATE PkgConfig::vulkan)
