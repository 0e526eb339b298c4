find_package(tomlplusplus CONFIG REQUIRED)

safehouse_library(safehouse_mcp FOLDERS . LINK safehouse_core)
target_link_libraries(safehouse_mcp PRIVATE tomlplusplus::tomlplusplus)

# It speaks to the user in the client's place, and so shares the client's output code.
safehouse_program(safehouse-mcp LINK safehouse_mcp safehouse_core safehouse_proto protobuf::libprotobuf-lite)
target_sources(safehouse-mcp PRIVATE "${PROJECT_SOURCE_DIR}/client/cli/output.cc")
