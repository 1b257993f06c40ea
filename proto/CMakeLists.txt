add_library(gpuserve_proto STATIC dtype.c dtype_convert.c error.c name.c shape.c tensor.c text.c
                                  utf8.c)
target_include_directories(gpuserve_proto PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(gpuserve_proto PUBLIC PkgConfig::jansson m)
