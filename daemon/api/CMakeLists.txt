include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)

add_library(
  gpuserve_api STATIC
  # What every route stands on
  call.c duration.c json_body.c negotiate.c query.c reply.c router.c target.c writer.c
  # Buffers
  buffer_get.c buffer_put.c buffers.c decode_json.c decode_npy.c decode_raw.c sink.c sniff.c
  source.c
  # CSV and safetensors
  csv_stream.c decode_csv.c model_head.c model_put.c
  # Jobs
  bench_print.c bench_read.c bench_routine.c events.c field.c job_post.c job_print.c job_read.c
  job_reply.c jobs.c op_read.c plan_print.c readings.c
  # Users' kernels
  kernel_print.c kernels.c run_read.c
  # The tuning
  tuning.c tuning_file.c tuning_json.c
  # The daemon itself
  dashboard.c device.c health.c metrics.c openapi.c)
embed_files(gpuserve_api openapi_files ${CMAKE_CURRENT_SOURCE_DIR}/openapi *.json)
embed_files(gpuserve_api dashboard_files ${CMAKE_CURRENT_SOURCE_DIR}/dashboard *.css *.html *.js
            *.svg)
target_link_libraries(gpuserve_api PUBLIC gpuserve_bench gpuserve_engine PRIVATE PkgConfig::xxhash)
