add_room(engine)
target_link_libraries(engine PUBLIC kernels PkgConfig::JANSSON PkgConfig::HDF5 ZLIB::ZLIB)
target_compile_definitions(engine PUBLIC TRACEMILL_VERSION="${PROJECT_VERSION}")
if(TARGET PkgConfig::ISAL)
  target_link_libraries(engine PUBLIC PkgConfig::ISAL)
endif()
# Always 0 or 1, for `#if HAVE_ISAL`.
target_compile_definitions(engine PUBLIC HAVE_ISAL=$<TARGET_EXISTS:PkgConfig::ISAL>)
