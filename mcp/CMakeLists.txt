find_package(tomlplusplus CONFIG REQUIRED)

safehouse_library(safehouse_mcp FOLDERS . LINK safehouse_core)
target_link_libraries(safehouse_mcp PRIVATE tomlplusplus::tomlplusplus)

add_subdirectory(cli)
