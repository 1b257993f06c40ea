add_library(gpuserve_http STATIC address.c connection.c exchange.c gate.c linger.c listener.c
                                 server.c)
target_link_libraries(gpuserve_http PUBLIC gpuserve_api PRIVATE PkgConfig::microhttpd)
