add_library(
  gpuserve_proto STATIC
  base64.c bench_inputs.c csv_doubts.c csv_guess.c csv_number.c csv_read.c csv_row.c csv_scan.c
  csv_write.c decimal.c dtype.c dtype_convert.c element_text.c error.c expr.c expr_constant.c
  expr_scan.c expr_words.c json_count.c json_document.c json_parts.c json_scan.c json_split.c
  json_write.c matmul_check.c name.c npy.c npy_dict.c safetensors.c shape.c suite.c tensor.c
  tensor_json_read.c tensor_json_write.c tensor_nested.c text.c timing.c utf8.c)
target_include_directories(gpuserve_proto PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(gpuserve_proto PUBLIC PkgConfig::jansson m)
