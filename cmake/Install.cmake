# The example jobs, without whatever running them in place has left there.
install(DIRECTORY "${PROJECT_SOURCE_DIR}/configs"
        DESTINATION "${CMAKE_INSTALL_DATADIR}/tracemill"
        FILES_MATCHING PATTERN "*.ini" PATTERN "*.txt" PATTERN "*.service" PATTERN "*.rules" PATTERN "results" EXCLUDE)
