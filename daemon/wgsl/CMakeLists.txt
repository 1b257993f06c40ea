add_library(
  gpuserve_wgsl STATIC
  # Parsing
  characters.c lex.c lex_number.c parse_attribute.c parse_decl.c parse_expr.c parse_stmt.c
  parse_token.c
  # Checking
  check_access.c check_assign.c check_builtin.c check_call.c check_constant.c check_construct.c
  check_decl.c check_entry.c check_expr.c check_module.c check_scope.c check_stmt.c check_type.c
  entry.c overload.c reflect.c
  # Constants
  fold_arithmetic.c fold_bits.c fold_geometry.c fold_packing.c fold_real.c value.c
  # Writing GLSL
  emit.c emit_builtin.c emit_expr.c emit_function.c emit_line.c emit_place.c emit_stmt.c
  emit_type.c emit_value.c
  # What the passes share
  builtin.c context.c tree.c type.c wgsl.c)
target_link_libraries(gpuserve_wgsl PUBLIC gpuserve_base)
