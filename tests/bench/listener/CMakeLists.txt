if(APPLE)
  return()
endif()

add_executable(bare-listener main_linux.cc
  "${PROJECT_SOURCE_DIR}/sandbox/warden/syscalls/thread_directories.cc")
target_compile_options(bare-listener PRIVATE -O2 -Wall -Wextra -Wno-missing-field-initializers)
target_link_libraries(bare-listener PRIVATE safehouse_sandbox launch::protobuf Threads::Threads)
