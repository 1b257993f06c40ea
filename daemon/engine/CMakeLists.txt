add_library(
  gpuserve_engine STATIC
  buffers.c download.c engine.c executor.c guard.c history.c job.c kernels.c pool.c probes.c
  routines.c run.c run_commands.c scheduler.c self_test.c staging.c store.c transposition.c
  upload.c version.c)
target_link_libraries(gpuserve_engine PUBLIC gpuserve_base gpuserve_plan
                      PRIVATE gpuserve_gpu gpuserve_shader m)
