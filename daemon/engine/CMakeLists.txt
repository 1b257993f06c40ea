add_library(
  gpuserve_engine STATIC
  account.c engine.c probes.c self_test.c tuner.c
  # Names and their contents
  buffers.c form.c pool.c store.c version.c
  # Transfers
  download.c staging.c transposition.c upload.c
  # Durable buffers
  journal.c restore.c scribe.c
  # Accepting and keeping jobs
  batch.c history.c job.c outlook.c plans.c receipts.c tenant.c
  # Kernels
  catalog.c hung.c kernel_build.c kernel_file.c kernels.c linkage.c
  # Running them
  executor.c guard.c rationing.c routines.c run.c run_commands.c scheduler.c turns.c)
target_link_libraries(gpuserve_engine PUBLIC gpuserve_base gpuserve_plan gpuserve_state
                      PRIVATE gpuserve_gpu gpuserve_shader m)
