# The libraries that we build on, each as an imported target named PkgConfig::<name>.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson>=2.14)
pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl)
pkg_check_modules(vulkan REQUIRED IMPORTED_TARGET vulkan)
pkg_check_modules(shaderc REQUIRED IMPORTED_TARGET shaderc)
pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd)
pkg_check_modules(event REQUIRED IMPORTED_TARGET libevent_core)
pkg_check_modules(gnutls REQUIRED IMPORTED_TARGET gnutls)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
