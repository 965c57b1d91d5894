# cmake "-DFILES=a;b" -DOUTPUT=FILE -P EmbedFiles.cmake
# Writes {name, bytes} for each text file, as the elements of a C array.
set(rows "")
foreach(path ${FILES})
  get_filename_component(name "${path}" NAME)
  file(READ "${path}" bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1,\n" bytes "${bytes}")
  string(APPEND rows "{\"${name}\", (const unsigned char[]){${bytes}0}},\n")
endforeach()
file(WRITE "${OUTPUT}" "${rows}")
