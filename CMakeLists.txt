cmake_minimum_required(VERSION 3.25)
project(gpuserve VERSION 0.1.0 DESCRIPTION "A GPU compute server" LANGUAGES C)

# Inside another project, only the client library is built, and nothing is installed.
option(GPUSERVE_DAEMON "Build the daemon, which needs Vulkan and shaderc" ${PROJECT_IS_TOP_LEVEL})
option(GPUSERVE_INSTALL "Add the rules for cmake --install" ${PROJECT_IS_TOP_LEVEL})
set(GPUSERVE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
option(GPUSERVE_VALIDATE "Run the tests under the Vulkan validation layers" OFF)
option(GPUSERVE_FUZZ "Build for libFuzzer, with clang" OFF)
if(PROJECT_IS_TOP_LEVEL AND GPUSERVE_DAEMON)
  option(BUILD_TESTING "Build the tests" ON)
else()
  set(BUILD_TESTING OFF)
endif()

include(cmake/Compiler.cmake)
include(cmake/ClientDependencies.cmake)

add_subdirectory(proto)
if(GPUSERVE_DAEMON)
  include(cmake/Dependencies.cmake)
  add_subdirectory(kernels)
  add_subdirectory(daemon)
endif()
add_subdirectory(client)

if(GPUSERVE_INSTALL)
  include(cmake/Install.cmake)
endif()

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
