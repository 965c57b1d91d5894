# cmake -DSOURCE=program.cl -DOUTPUT=FILE -P EmbedOpenCL.cmake
# Pastes in the source's includes, and writes its bytes as the elements of a C array. The #line
# marks make a driver's build log name the real file and line.
get_filename_component(folder "${SOURCE}" DIRECTORY)
file(READ "${SOURCE}" text)
while(text MATCHES "#include \"([^\"]+)\"")
  file(READ "${folder}/${CMAKE_MATCH_1}" included)
  string(REPLACE "${CMAKE_MATCH_0}" "#line 1 \"${CMAKE_MATCH_1}\"\n${included}" text "${text}")
endwhile()
file(WRITE "${OUTPUT}.cl" "${text}")
file(READ "${OUTPUT}.cl" bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1,\n" bytes "${bytes}")
file(WRITE "${OUTPUT}" "${bytes}")
