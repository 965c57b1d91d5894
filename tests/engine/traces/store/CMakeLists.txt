add_library(store_pattern STATIC pattern.c)
target_link_libraries(store_pattern PUBLIC engine)
target_link_libraries(test_store_writer PRIVATE store_pattern)

add_library(store_faults SHARED faults.c)
add_executable(store_driver store_driver.c)
target_link_libraries(store_driver PRIVATE store_faults store_pattern)
set_target_properties(store_faults store_driver PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests"
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
