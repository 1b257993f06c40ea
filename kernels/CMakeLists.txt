file(GLOB_RECURSE shaders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.comp *.glsl
     *.wgsl)

add_custom_command(
  OUTPUT files.c
  COMMAND ${CMAKE_COMMAND} "-DFILES=${shaders}" -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/files.c -P
          ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${shaders} embed.cmake
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Embedding kernels"
  VERBATIM)

add_library(gpuserve_kernels STATIC files.c)
target_include_directories(gpuserve_kernels PUBLIC ${PROJECT_SOURCE_DIR})
