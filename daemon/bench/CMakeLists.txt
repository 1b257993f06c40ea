add_library(gpuserve_bench STATIC bench.c matmul.c matmul_options.c measure.c pipeline.c proxy.c
                                  run.c stream.c)
target_link_libraries(gpuserve_bench PUBLIC gpuserve_engine PRIVATE m)
target_sources(gpuserve_bench PRIVATE tune.c tune_cases.c tune_contest.c tune_heat.c)
