add_library(
  gpuserve_state STATIC
  buffer_file.c directory.c manifest.c space.c survey.c transaction.c)
target_link_libraries(gpuserve_state PUBLIC gpuserve_base PRIVATE PkgConfig::xxhash)
