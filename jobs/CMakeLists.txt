add_room(jobs "/cli/main\\.c$")
target_link_libraries(jobs PUBLIC drivers PRIVATE PkgConfig::INIH)

add_executable(tracemill cli/main.c)
target_link_libraries(tracemill PRIVATE jobs)
install(TARGETS tracemill)
