# Writes FILES into OUTPUT, as the table that files.h declares.
set(texts "")
set(rows "")
foreach(name ${FILES})
  string(MAKE_C_IDENTIFIER "text_${name}" symbol)
  file(READ ${name} hex HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${hex}")
  string(APPEND texts "static const char ${symbol}[] = {${bytes} 0};\n")
  string(APPEND rows "    {\"${name}\", ${symbol}, sizeof ${symbol} - 1},\n")
endforeach()
list(LENGTH FILES count)

file(WRITE ${OUTPUT} "#include \"kernels/files.h\"\n${texts}"
     "const struct kernel_file kernel_files[] = {\n${rows}};\n"
     "const size_t kernel_file_count = ${count};\n")
