add_layer(gpuserve_base)
target_include_directories(gpuserve_base PUBLIC ..)
target_link_libraries(gpuserve_base PUBLIC gpuserve_proto PkgConfig::event Threads::Threads
                      PRIVATE PkgConfig::xxhash)
