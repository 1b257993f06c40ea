# Somebody else's project, which the tests copy out of the checkout along with matmul.c.

cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C)

if(GIT_URL)
  include(CTest)
  include(FetchContent)
  FetchContent_Declare(gpuserve GIT_REPOSITORY ${GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(gpuserve)
else()
  find_package(gpuserve 0.1 REQUIRED)
endif()

foreach(library gpuserve static)
  add_executable(with_${library} matmul.c)
  target_link_libraries(with_${library} PRIVATE gpuserve::${library})
  install(TARGETS with_${library})
endforeach()
