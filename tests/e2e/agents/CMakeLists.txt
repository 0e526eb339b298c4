find_path(BEAST_INCLUDE_DIR boost/beast/http/parser.hpp REQUIRED)

# The network tests use it too, behind TLS.
safehouse_library(safehouse_mock_model FOLDERS mock LINK safehouse_base Threads::Threads)
target_include_directories(safehouse_mock_model SYSTEM PRIVATE "${BEAST_INCLUDE_DIR}")

safehouse_tests(LINK safehouse_mock_model)
