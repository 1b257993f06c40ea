add_library(
  gpuserve_bench STATIC
  # What every suite stands on
  bench.c checks.c compare.c measure.c pipeline.c proxy.c run.c stream.c trial.c wgsl.c
  # The suites
  all.c bandwidth.c barrier.c cache.c fused.c kernel.c matmul.c matmul_baseline.c matmul_method.c
  matmul_options.c probe.c profile.c profile_reference.c reduce.c sweep.c tune.c tune_cases.c
  tune_contest.c tune_heat.c)
target_link_libraries(gpuserve_bench PUBLIC gpuserve_engine PRIVATE m)
