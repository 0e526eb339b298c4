find_path(BEAST_INCLUDE_DIR boost/beast/http/parser.hpp REQUIRED)

# The network tests use it too, behind TLS.
safehouse_library(safehouse_mock_model FOLDERS mock LINK safehouse_base Threads::Threads)
target_include_directories(safehouse_mock_model SYSTEM PRIVATE "${BEAST_INCLUDE_DIR}")

# For the everyday tasks.
add_executable(mock-model mock/main.cc)
target_link_libraries(mock-model PRIVATE safehouse_mock_model)

safehouse_tests(LINK safehouse_ipc safehouse_mock_model)
