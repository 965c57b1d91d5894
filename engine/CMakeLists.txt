add_room(engine)
target_link_libraries(engine PUBLIC kernels PkgConfig::JANSSON PkgConfig::HDF5 PkgConfig::LZF ZLIB::ZLIB
                      PRIVATE PkgConfig::KISSFFT)
target_compile_definitions(engine PUBLIC TRACEMILL_VERSION="${PROJECT_VERSION}")
if(TARGET PkgConfig::ISAL)
  target_link_libraries(engine PUBLIC PkgConfig::ISAL)
endif()
# Always 0 or 1, for `#if HAVE_ISAL`.
target_compile_definitions(engine PUBLIC HAVE_ISAL=$<TARGET_EXISTS:PkgConfig::ISAL>)
target_include_directories(engine SYSTEM PUBLIC "${OPENCL_HEADERS}")
target_link_libraries(engine PUBLIC ${CMAKE_DL_LIBS})
