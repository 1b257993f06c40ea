add_library(
  gpuserve_plan STATIC
  # From ops to a checked graph
  arguments.c binding.c fields.c graph.c op_indexed.c op_map.c op_matmul.c op_reduce.c op_repeat.c
  op_rows.c op_run.c op_sources.c op_updates.c op_views.c plan.c planner.c typing.c value.c view.c
  # From the graph to steps
  builder.c code_size.c emit.c formula.c formula_glsl.c fusion.c glsl.c indexing.c launch.c
  lookup.c replay.c sink.c source.c
  # Matmul
  matmul.c matmul_choice.c matmul_kernel.c matmul_pack.c matmul_product.c matmul_steps.c
  matmul_variant.c tuning.c
  # The other kernels
  gather.c loop.c loop_probe.c map.c reduce.c reduce_axes.c reduce_choice.c rows.c rows_choice.c
  scatter.c sort.c top_k.c user_steps.c variants.c)
target_link_libraries(gpuserve_plan PUBLIC gpuserve_base)
