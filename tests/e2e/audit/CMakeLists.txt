safehouse_tests(LINK safehouse_approvals)

add_executable(make-spools spool_maker/main.cc)
target_link_libraries(make-spools PRIVATE safehouse_ipc protobuf::libprotobuf)
