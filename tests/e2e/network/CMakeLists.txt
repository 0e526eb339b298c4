find_package(OpenSSL 3 REQUIRED)
safehouse_tests(LINK safehouse_gateway_wire safehouse_mock_model OpenSSL::SSL Threads::Threads)

add_executable(network_load load/main.cc peer.cc)
target_link_libraries(network_load PRIVATE safehouse_base OpenSSL::SSL Threads::Threads)
