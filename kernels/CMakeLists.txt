include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)

add_library(gpuserve_kernels STATIC)
embed_files(gpuserve_kernels kernel_files ${CMAKE_CURRENT_SOURCE_DIR} *.comp *.glsl *.wgsl)
target_include_directories(gpuserve_kernels PUBLIC ${PROJECT_SOURCE_DIR})
