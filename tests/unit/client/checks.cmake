# The tests of libgpuserve that are not cmocka programs.

enable_testing()

foreach(program tour every_op programs second_request)
  add_executable(client_${program} ${CMAKE_CURRENT_LIST_DIR}/live/${program}.c)
  target_link_libraries(client_${program} PRIVATE gpuserve_client_static)
endforeach()

add_test(NAME unit.client.exports
         COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DSHARED=$<TARGET_FILE:gpuserve_client>
                 -DSTATIC=$<TARGET_FILE:gpuserve_client_static>
                 -P ${CMAKE_CURRENT_LIST_DIR}/exports.cmake)

add_test(NAME unit.client.imports
         COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DSHARED=$<TARGET_FILE:gpuserve_client>
                 -P ${CMAKE_CURRENT_LIST_DIR}/imports.cmake)

add_test(NAME unit.client.header_is_cxx
         COMMAND ${CMAKE_C_COMPILER} -x c++ -std=c++11 -Wall -Wextra -Wpedantic -Wshadow -Werror
                 -fsyntax-only ${PROJECT_SOURCE_DIR}/client/include/gpuserve.h)

set_tests_properties(unit.client.exports unit.client.imports unit.client.header_is_cxx
                     PROPERTIES TIMEOUT 600)
