safehouse_tests(LINK safehouse_grants)

add_executable(make-spools spool_maker/main.cc)
target_link_libraries(make-spools PRIVATE safehouse_core protobuf::libprotobuf)
