# The libraries that the daemon adds, each as an imported target named PkgConfig::<name>.

include(CheckSymbolExists)

pkg_check_modules(vulkan REQUIRED IMPORTED_TARGET vulkan)
pkg_check_modules(shaderc REQUIRED IMPORTED_TARGET shaderc)
pkg_check_modules(spirv_headers REQUIRED IMPORTED_TARGET SPIRV-Headers)
pkg_check_modules(spirv_tools REQUIRED IMPORTED_TARGET SPIRV-Tools)
pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd)
pkg_check_modules(event REQUIRED IMPORTED_TARGET libevent_core)
pkg_check_modules(gnutls REQUIRED IMPORTED_TARGET gnutls)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(zlib REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)

# Debian's SPIRV-Tools is static, and does not say that it is C++.
if(spirv_tools_LINK_LIBRARIES MATCHES "\\.a(;|$)")
  target_link_libraries(PkgConfig::spirv_tools INTERFACE stdc++ m)
endif()

# Debian 12's libshaderc.so lacks the glslang and SPIRV-Tools that it calls, so no program links
# with it. There, the static libraries take its place.
function(mend_shaderc)
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_REQUIRED_LIBRARIES PkgConfig::shaderc)
  check_symbol_exists(shaderc_compiler_initialize shaderc/shaderc.h shaderc_links)
  if(NOT shaderc_links)
    pkg_check_modules(shaderc_parts REQUIRED shaderc_combined spirv glslang SPIRV-Tools)
    set_target_properties(PkgConfig::shaderc PROPERTIES INTERFACE_LINK_LIBRARIES
                          "${shaderc_parts_LINK_LIBRARIES};stdc++;m")
  endif()
endfunction()
mend_shaderc()

# Says now what old Vulkan headers will cost, rather than at run time.
function(report_missing_features)
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_REQUIRED_LIBRARIES PkgConfig::vulkan)
  check_symbol_exists(VK_KHR_cooperative_matrix vulkan/vulkan.h vulkan_has_cooperative_matrix)
  if(NOT vulkan_has_cooperative_matrix)
    message(NOTICE "This build will not use tensor cores: the Vulkan ${vulkan_VERSION} headers "
                   "lack VK_KHR_cooperative_matrix. The libraries in environment.yml have it, "
                   "and ./dev uses them if micromamba, mamba or conda is installed.")
  endif()
endfunction()
report_missing_features()
