# Run with cmake -P. Fails unless both libraries define gpuserve_* and no other global name.

cmake_minimum_required(VERSION 3.20)

foreach(arguments "--dynamic;${SHARED}" "--extern-only;${STATIC}")
  execute_process(COMMAND ${NM} --defined-only --portability ${arguments} OUTPUT_VARIABLE listing
                  COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[^\n ]+ [A-Za-z] " names "${listing}")
  if(NOT "gpuserve_client_open T " IN_LIST names)
    message(FATAL_ERROR "${arguments}: gpuserve_client_open is missing")
  endif()
  list(FILTER names EXCLUDE REGEX "^gpuserve_")
  if(names)
    message(FATAL_ERROR "${arguments} also defines: ${names}")
  endif()
endforeach()
