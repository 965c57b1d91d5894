add_library(store_pattern STATIC pattern.c)
target_link_libraries(store_pattern PUBLIC engine)
target_link_libraries(test_store_writer PRIVATE store_pattern)
