find_package(OpenSSL 3 REQUIRED)
find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)
find_path(BEAST_INCLUDE_DIR boost/beast/http/basic_parser.hpp REQUIRED)

# What reads bytes from the session. It does no I/O, so that tests and fuzzers can drive it.
safehouse_library(safehouse_gateway_wire FOLDERS wire LINK safehouse_ipc OpenSSL::Crypto)
target_include_directories(safehouse_gateway_wire SYSTEM PRIVATE "${BEAST_INCLUDE_DIR}")

safehouse_program(safehouse-gateway FOLDERS . io brokers linux darwin
  LINK safehouse_gateway_wire safehouse_sandbox OpenSSL::SSL Threads::Threads protobuf::libprotobuf-lite)
target_include_directories(safehouse-gateway SYSTEM PRIVATE "${ASIO_INCLUDE_DIR}")
