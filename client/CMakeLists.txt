safehouse_launch_library(nghttp2 libnghttp2)

safehouse_library(safehouse_client
  FOLDERS cli transport network launch confine confine/linux confine/darwin
  LINK safehouse_core launch::nghttp2 $<TARGET_NAME_IF_EXISTS:safehouse_seatbelt>
       $<TARGET_NAME_IF_EXISTS:safehouse_sandbox>)

add_subdirectory(service)

# Commands register themselves, so they are linked as objects and not from an archive.
safehouse_program(safehouse PUBLIC LAUNCH_PATH
  FOLDERS commands commands/*
  LINK $<TARGET_NAME_IF_EXISTS:safehouse_service> safehouse_client launch::protobuf)
# The commands are most of the client's size, and none of its time.
target_compile_options(safehouse PRIVATE $<$<CONFIG:Release>:-Os>)
target_compile_options(safehouse_service PRIVATE $<$<CONFIG:Release>:-Os>)
