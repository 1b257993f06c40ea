# Builds text files into a program, as the table that proto/base/embedded.h describes.

# embed_files(TARGET TABLE FOLDER GLOB...)
# Gives the target a `struct embedded_files TABLE`, with the files under FOLDER that match.
function(embed_files target table folder)
  list(TRANSFORM ARGN PREPEND ${folder}/ OUTPUT_VARIABLE globs)
  file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${folder} ${globs})
  list(TRANSFORM names PREPEND ${folder}/ OUTPUT_VARIABLE paths)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${table}.c)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DTABLE=${table} "-DNAMES=${names}" -DOUTPUT=${output} -P
            ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${paths} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    WORKING_DIRECTORY ${folder}
    COMMENT "Embedding ${table}"
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()

# The rest is that command, which runs at build time.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  return()
endif()

set(texts "")
set(rows "")
foreach(name ${NAMES})
  string(MAKE_C_IDENTIFIER "text_${name}" symbol)
  file(READ ${name} hex HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${hex}")
  string(APPEND texts "static const char ${symbol}[] = {${bytes} 0};\n")
  string(APPEND rows "    {\"${name}\", ${symbol}, sizeof ${symbol} - 1},\n")
endforeach()
list(LENGTH NAMES count)

file(WRITE ${OUTPUT} "#include \"proto/base/embedded.h\"\n${texts}"
     "static const struct embedded_file files[] = {\n${rows}};\n"
     "const struct embedded_files ${TABLE} = {files, ${count}};\n")
