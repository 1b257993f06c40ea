# How all of our C is compiled, and where the programs land.

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# The static library is merged by `ld -r`, which needs machine code.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

# With no build type, optimise and keep the asserts.
if(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2 -g)
endif()

add_compile_definitions(_GNU_SOURCE GPUSERVE_VERSION="${PROJECT_VERSION}")

# A project that contains this one has its own folders, and its own compiler to warn it.
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  add_compile_options(-Wall -Wextra -Wpedantic -Werror -Wconversion -Wshadow -Wformat=2 -Wundef
                      -Wvla -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings)
endif()

if(GPUSERVE_SANITIZE)
  add_compile_options(-fsanitize=${GPUSERVE_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${GPUSERVE_SANITIZE})
endif()

if(GPUSERVE_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link -gline-tables-only)
  add_compile_definitions(ARENA_SEPARATE_BLOCKS)
endif()

# A static library of every C file in the current folder and below it.
function(add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  add_library(${name} STATIC ${sources})
endfunction()
