if(APPLE)
  return()
endif()

# Only `./dev everyday --darwin-profile` and `--eperm` need it.
add_executable(seatbelt-tracer main.cc file_calls.cc)
target_compile_options(seatbelt-tracer PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
target_link_libraries(seatbelt-tracer PRIVATE safehouse_seatbelt_oracle protobuf::libprotobuf-lite)
