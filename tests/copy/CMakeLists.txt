safehouse_tests(LINK safehouse_core)
target_sources(copy_tests PRIVATE "${PROJECT_SOURCE_DIR}/client/launch/copy_policy.cc")
