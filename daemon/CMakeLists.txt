# Each folder is a library that links only the layers below it (docs/architecture.md).
foreach(folder base gpu plan shader engine bench api http)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
