cmake_minimum_required(VERSION 3.25)
project(gpuserve VERSION 0.1.0 DESCRIPTION "A GPU compute server" LANGUAGES C)

set(GPUSERVE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
option(GPUSERVE_VALIDATE "Run the tests under the Vulkan validation layers" OFF)
option(GPUSERVE_FUZZ "Build for libFuzzer, with clang" OFF)
option(BUILD_TESTING "Build the tests" ON)

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)

foreach(folder proto kernels daemon client)
  add_subdirectory(${folder})
endforeach()

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
