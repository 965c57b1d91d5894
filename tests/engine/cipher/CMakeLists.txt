add_executable(cipher_driver cipher_driver.c)
target_link_libraries(cipher_driver PRIVATE engine)
set_target_properties(cipher_driver PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
