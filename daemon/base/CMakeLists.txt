add_library(
  gpuserve_base STATIC
  alloc.c arena.c cache.c caps.c config.c config_file.c config_value.c entropy.c files.c heap.c
  histogram.c language.c log.c loop.c mailbox.c numbered.c spans.c table.c text_file.c thread.c
  timer.c waiter.c)
target_include_directories(gpuserve_base PUBLIC ..)
target_link_libraries(gpuserve_base PUBLIC gpuserve_proto PkgConfig::event Threads::Threads
                      PRIVATE PkgConfig::xxhash)
