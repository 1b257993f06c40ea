add_library(
  gpuserve_http STATIC
  address.c connection.c exchange.c journal.c library.c linger.c listener.c server.c
  # Who gets in
  certificate.c gate.c keyring.c seating.c tokens.c)
target_link_libraries(gpuserve_http PUBLIC gpuserve_api PkgConfig::gnutls PkgConfig::microhttpd)
