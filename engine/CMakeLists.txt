add_room(engine)
target_link_libraries(engine PUBLIC kernels PkgConfig::JANSSON PkgConfig::HDF5 ZLIB::ZLIB)
target_compile_definitions(engine PUBLIC TRACEMILL_VERSION="${PROJECT_VERSION}")
