# Run with cmake -P. Fails if the library calls anything that prints, ends the process, or changes
# its signals or its locale.

cmake_minimum_required(VERSION 3.20)

execute_process(COMMAND ${NM} --dynamic --undefined-only --portability ${SHARED}
                OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE "[@ ][^\n]*\n" ";" names "${listing}")
if(NOT "curl_easy_perform" IN_LIST names)
  message(FATAL_ERROR "curl_easy_perform is missing from: ${names}")
endif()

set(prints "std(out|err)|v?[fd]?printf(_chk)?|f?puts|putchar|fwrite|perror|syslog|v?(warn|err)x?")
set(ends "[eE]xit|quick_exit|abort|assert_fail|raise|kill")
set(changes "signal|sigaction|setlocale")
list(FILTER names INCLUDE REGEX "^_*(${prints}|${ends}|${changes})$")
if(names)
  message(FATAL_ERROR "the library uses: ${names}")
endif()
