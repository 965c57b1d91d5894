add_room(jobs "/cli/main\\.c$")
target_link_libraries(jobs PUBLIC drivers PRIVATE PkgConfig::INIH PkgConfig::SQLITE)

add_custom_target(commit_header
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}" "-DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/commit.h"
          -P "${PROJECT_SOURCE_DIR}/cmake/Commit.cmake"
  BYPRODUCTS commit.h VERBATIM)
add_dependencies(jobs commit_header)
target_include_directories(jobs PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")

add_executable(tracemill cli/main.c)
target_link_libraries(tracemill PRIVATE jobs)
install(TARGETS tracemill)
