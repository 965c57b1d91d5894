add_room(drivers)
target_link_libraries(drivers PUBLIC engine PRIVATE PkgConfig::LIBUSB)
