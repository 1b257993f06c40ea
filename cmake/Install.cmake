# What `cmake --install` gives, as the components `client` and `daemon`.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The pages and completions are written from what the programs say of themselves.
find_program(GPUSERVE_MANUAL_PYTHON python3 DOC "Writes the man pages and completions")
if(NOT GPUSERVE_MANUAL_PYTHON OR CMAKE_CROSSCOMPILING)
  message(NOTICE "There will be no man pages or completions: they need python3 and a native build.")
endif()

# install_manual(COMPONENT NAME SECTION SOURCE...), where the sources are a program or headers.
function(install_manual component name section)
  if(NOT GPUSERVE_MANUAL_PYTHON OR CMAKE_CROSSCOMPILING)
    return()
  endif()
  set(folder ${PROJECT_BINARY_DIR}/manual)
  file(GLOB scripts ${PROJECT_SOURCE_DIR}/tools/manual/*.py)
  add_custom_command(
    OUTPUT ${folder}/${name}.${section}
    COMMAND ${GPUSERVE_MANUAL_PYTHON} -B ${PROJECT_SOURCE_DIR}/tools/manual/write_manual.py
            ${folder} ${PROJECT_VERSION} ${ARGN}
    DEPENDS ${ARGN} ${scripts}
    COMMENT "Writing the manual of ${name}"
    VERBATIM)
  add_custom_target(${name}_manual ALL DEPENDS ${folder}/${name}.${section})

  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME ${component})
  install(FILES ${folder}/${name}.${section} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
  if(section EQUAL 1)
    install(FILES ${folder}/${name}.bash RENAME ${name}
            DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
    install(FILES ${folder}/${name}.zsh RENAME _${name}
            DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
  endif()
endfunction()

function(install_client)
  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME client)
  set(headers gpuserve.h gpuserve_ops.h)
  list(TRANSFORM headers PREPEND ${PROJECT_SOURCE_DIR}/client/include/)
  set_target_properties(gpuctl gpuserve_client PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS gpuctl)
  install(TARGETS gpuserve_client gpuserve_client_static EXPORT gpuserve
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(FILES ${headers} TYPE INCLUDE)
  install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/gpuserve-client)
  install_manual(client gpuctl 1 $<TARGET_FILE:gpuctl>)
  install_manual(client libgpuserve 3 ${headers})

  # Not in the top of the build, where find_package would take it for a package.
  set(folder ${PROJECT_BINARY_DIR}/client)
  set(package ${CMAKE_INSTALL_LIBDIR}/cmake/gpuserve)
  write_basic_package_version_file(${folder}/gpuserve-config-version.cmake
                                   COMPATIBILITY SameMajorVersion)
  install(EXPORT gpuserve NAMESPACE gpuserve:: FILE gpuserve-targets.cmake DESTINATION ${package})
  install(FILES cmake/gpuserve-config.cmake ${folder}/gpuserve-config-version.cmake
          DESTINATION ${package})

  file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
       ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/gpuserve.pc.in ${folder}/gpuserve.pc @ONLY)
  install(FILES ${folder}/gpuserve.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

function(install_daemon)
  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME daemon)
  set_target_properties(gpuserve PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS gpuserve)
  install(FILES LICENSE README.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/gpuserve)
  install(DIRECTORY docs deploy DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/gpuserve
          PATTERN secrets EXCLUDE PATTERN __pycache__ EXCLUDE)
  # Only examples here, since they name /usr/bin and /etc. The .deb puts them in force.
  install(FILES deploy/gpuserve.conf deploy/gpuserve@.service
          DESTINATION ${CMAKE_INSTALL_DATADIR}/gpuserve)
  install_manual(daemon gpuserve 1 $<TARGET_FILE:gpuserve>)
endfunction()

install_client()
if(GPUSERVE_DAEMON)
  install_daemon()
endif()
