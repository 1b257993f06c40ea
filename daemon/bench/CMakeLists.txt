add_layer(gpuserve_bench)
target_link_libraries(gpuserve_bench PUBLIC gpuserve_engine PRIVATE m)
