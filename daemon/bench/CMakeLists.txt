add_library(gpuserve_bench STATIC bench.c inputs.c matmul.c matmul_check.c matmul_options.c
                                  measure.c pipeline.c proxy.c run.c stream.c timing.c)
target_link_libraries(gpuserve_bench PUBLIC gpuserve_engine PRIVATE m)
