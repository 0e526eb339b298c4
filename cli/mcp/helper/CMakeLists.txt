safehouse_library(safehouse_mcp FOLDERS . LINK safehouse_ipc)
target_link_libraries(safehouse_mcp PRIVATE tomlplusplus::tomlplusplus)

add_subdirectory(cli)
