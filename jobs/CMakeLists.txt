add_room(jobs "/cli/main\\.c$")
target_link_libraries(jobs PUBLIC drivers PRIVATE PkgConfig::INIH PkgConfig::SQLITE PkgConfig::MICROHTTPD)

file(GLOB embedded CONFIGURE_DEPENDS http/page/* report/report.css service/openapi.json)
set(embedder "${PROJECT_SOURCE_DIR}/cmake/EmbedFiles.cmake")
add_custom_command(OUTPUT embedded_files.inc DEPENDS ${embedded} "${embedder}" VERBATIM
                   COMMAND "${CMAKE_COMMAND}" "-DFILES=${embedded}" -DOUTPUT=embedded_files.inc -P "${embedder}")
target_sources(jobs PRIVATE embedded_files.inc)

add_custom_target(commit_header
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}" "-DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/commit.h"
          -P "${PROJECT_SOURCE_DIR}/cmake/Commit.cmake"
  BYPRODUCTS commit.h VERBATIM)
add_dependencies(jobs commit_header)
target_include_directories(jobs PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")

add_executable(tracemill cli/main.c)
target_link_libraries(tracemill PRIVATE jobs)
