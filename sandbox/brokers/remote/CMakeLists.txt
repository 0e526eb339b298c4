find_package(CURL REQUIRED)
find_package(OpenSSL 3 REQUIRED)

safehouse_program(safehouse-broker FOLDERS .
  LINK safehouse_broker_job safehouse_github safehouse_gateway_wire
  CURL::libcurl OpenSSL::Crypto Threads::Threads protobuf::libprotobuf-lite)
