if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64" AND NOT TRACEMILL_PORTABLE)
  add_room(kernels)
  target_compile_definitions(kernels PRIVATE HAVE_X86_KERNELS)
  # Only these folders may use the wider instructions; dispatch.c asks the processor first.
  file(GLOB avx2_sources CONFIGURE_DEPENDS avx2/*.c)
  file(GLOB avx512_sources CONFIGURE_DEPENDS avx512/*.c)
  set_source_files_properties(${avx2_sources} PROPERTIES COMPILE_OPTIONS "-mavx2;-mpclmul;-maes")
  set_source_files_properties(${avx512_sources} PROPERTIES COMPILE_OPTIONS
                              "-mavx512f;-mavx512bw;-mavx512dq;-mavx512vl;-mprefer-vector-width=512")
else()
  add_room(kernels "/avx(2|512)/[^/]*$")
endif()
target_link_libraries(kernels PUBLIC Threads::Threads m)

file(GLOB opencl_sources CONFIGURE_DEPENDS opencl/*.cl opencl/layout.h power_table.h)
set(embedder "${PROJECT_SOURCE_DIR}/cmake/EmbedOpenCL.cmake")
add_custom_command(OUTPUT opencl_source.inc DEPENDS ${opencl_sources} "${embedder}" VERBATIM
                   COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/opencl/program.cl"
                           -DOUTPUT=opencl_source.inc -P "${embedder}")
target_sources(kernels PRIVATE opencl_source.inc)
target_include_directories(kernels PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
