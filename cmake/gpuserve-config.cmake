# For find_package(gpuserve): gpuserve::gpuserve is the shared library, and gpuserve::static the
# static one, which also links libcurl and jansson.

include(${CMAKE_CURRENT_LIST_DIR}/gpuserve-targets.cmake)
