# Each <layer>/test_*.c is one cmocka program, linked with that layer and its folder's other files.
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(source ${tests})
  get_filename_component(layer ${source} DIRECTORY)
  get_filename_component(name ${source} NAME_WE)
  file(GLOB helpers CONFIGURE_DEPENDS ${layer}/*.c)
  list(FILTER helpers EXCLUDE REGEX "/test_[^/]*$")

  add_executable(${layer}_${name} ${source} ${helpers})
  target_include_directories(${layer}_${name} PRIVATE .)
  target_link_libraries(${layer}_${name} PRIVATE gpuserve_${layer} PkgConfig::cmocka)
  if(layer STREQUAL "plan") # Its tests write their jobs as JSON.
    target_link_libraries(${layer}_${name} PRIVATE gpuserve_api)
  elseif(layer STREQUAL "compiler") # Its tests assemble SPIR-V, and stand in for the driver.
    target_link_libraries(${layer}_${name} PRIVATE PkgConfig::spirv_tools PkgConfig::shaderc
                                                   PkgConfig::vulkan)
  endif()
  if(layer STREQUAL "wgsl") # Its tests read shaders, and compile what they become.
    target_link_libraries(${layer}_${name} PRIVATE PkgConfig::shaderc)
    target_compile_definitions(${layer}_${name}
                               PRIVATE WGSL_PROGRAMS="${PROJECT_SOURCE_DIR}/tests/e2e/wgsl_samples")
  endif()
  set_target_properties(${layer}_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                    ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME unit.${layer}.${name} COMMAND ${layer}_${name})
  set_tests_properties(unit.${layer}.${name} PROPERTIES TIMEOUT 600)
endforeach()
