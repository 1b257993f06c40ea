# Each folder is a library that links only the layers below it (docs/architecture.md).
foreach(folder base gpu plan shader engine bench)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()

target_sources(gpuserve_base PRIVATE base/config.c base/config_file.c base/config_value.c)

if(TARGET gpuserve_engine AND TARGET gpuserve_bench)
  add_subdirectory(api)
  add_subdirectory(http)
  add_executable(gpuserve main.c)
  target_link_libraries(gpuserve PRIVATE gpuserve_http)
endif()
