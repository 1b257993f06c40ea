add_library(gpuserve_bench STATIC bench.c checks.c compare.c measure.c pipeline.c proxy.c run.c
                                  stream.c trial.c wgsl.c)
# The suites
target_sources(
  gpuserve_bench PRIVATE all.c bandwidth.c barrier.c cache.c fused.c kernel.c probe.c reduce.c sweep.c
                         matmul.c matmul_baseline.c matmul_method.c matmul_options.c
                         profile.c profile_reference.c)
target_link_libraries(gpuserve_bench PUBLIC gpuserve_engine PRIVATE m)
target_sources(gpuserve_bench PRIVATE tune.c tune_cases.c tune_contest.c tune_heat.c)
