add_layer(gpuserve_proto)
target_include_directories(gpuserve_proto PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(gpuserve_proto PUBLIC PkgConfig::jansson m)
