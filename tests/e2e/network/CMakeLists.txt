find_package(OpenSSL 3 REQUIRED)
safehouse_tests(LINK safehouse_ipc safehouse_gateway_wire safehouse_mock_model OpenSSL::SSL Threads::Threads)

add_executable(network_load load/main.cc peer.cc)
target_link_libraries(network_load PRIVATE safehouse_base OpenSSL::SSL Threads::Threads)

if(APPLE)
  set(platform darwin)
else()
  set(platform linux)
endif()
add_executable(gateway_probe
  probe/main.cc "${PROJECT_SOURCE_DIR}/sandbox/gateway/${platform}/confinement.cc")
target_link_libraries(gateway_probe PRIVATE safehouse_sandbox protobuf::libprotobuf-lite)
add_dependencies(network_tests gateway_probe)
