safehouse_tests()
file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_definitions(release_tests PRIVATE
  "RELEASE_TESTS_FOLDER=\"${folder}\"" "PROTOC_PROGRAM=\"$<TARGET_FILE:protobuf::protoc>\"")
