add_layer(gpuserve_http)
target_link_libraries(gpuserve_http PUBLIC gpuserve_api PkgConfig::gnutls PkgConfig::microhttpd)
