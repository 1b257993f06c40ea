cmake_minimum_required(VERSION 3.20)
project(gpuserve VERSION 0.1.0 DESCRIPTION "A GPU compute server" LANGUAGES C)

set(GPUSERVE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(CTest)
include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)

foreach(folder proto kernels daemon client)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
