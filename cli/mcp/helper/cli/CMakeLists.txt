# It judges a server's policy with the client's own code, and speaks to the user in its place.
safehouse_program(safehouse-mcp FOLDERS .
  LINK safehouse_mcp safehouse_sandbox safehouse_term protobuf::libprotobuf-lite)
target_sources(safehouse-mcp PRIVATE "${PROJECT_SOURCE_DIR}/cli/common/own_command.cc")
