# Each folder is a library that links only the layers below it (docs/internals/architecture.md).
foreach(folder base gpu plan shader state engine bench api http wgsl compiler)
  add_subdirectory(${folder})
endforeach()

add_executable(gpuserve main.c notify.c supervisor.c)
target_link_libraries(gpuserve PRIVATE gpuserve_http gpuserve_compiler)
