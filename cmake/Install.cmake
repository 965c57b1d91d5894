# What `cmake --install` puts in place, and the Debian package that `cpack` makes of it.
install(TARGETS tracemill)

# The example jobs, without whatever running them in place has left there.
install(DIRECTORY configs DESTINATION "${CMAKE_INSTALL_DATADIR}/tracemill"
        FILES_MATCHING PATTERN "*.ini" PATTERN "*.txt" PATTERN "*.service" PATTERN "*.rules" PATTERN "results" EXCLUDE)
install(FILES configs/70-tracemill.rules DESTINATION lib/udev/rules.d)
install(FILES configs/tracemill-worker.service DESTINATION lib/systemd/user)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

# The program writes these itself, from its tables of commands and keys.
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT tracemill.1 tracemill.bash DEPENDS tracemill
                     COMMAND tracemill help --man > tracemill.1
                     COMMAND tracemill help --completion > tracemill.bash)
  add_custom_target(manual ALL DEPENDS tracemill.1 tracemill.bash)
  install(FILES "${PROJECT_BINARY_DIR}/tracemill.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
  install(FILES "${PROJECT_BINARY_DIR}/tracemill.bash" RENAME tracemill
          DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The tracemill project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "batch engine for power-trace analysis")
set(CPACK_PACKAGE_DESCRIPTION "It captures power traces into chunked HDF5, and runs statistics, leakage tests and
correlation power analysis on them, to learn whether a device leaks its key.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ocl-icd-libopencl1 | libopencl1")
include(CPack)
