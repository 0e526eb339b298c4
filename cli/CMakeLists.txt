add_subdirectory(daemon/service)
target_compile_options(safehouse_service PRIVATE $<$<CONFIG:Release>:-Os>)

# Handlers register themselves, so they are linked as objects and not from an archive.
safehouse_program(safehouse-cli LAUNCH_PATH FOLDERS *
  LINK safehouse_sandbox safehouse_term safehouse_service launch::protobuf)
target_compile_options(safehouse-cli PRIVATE $<$<CONFIG:Release>:-Os>)

foreach(command changes dashboard mcp team)
  add_subdirectory(${command}/helper)
endforeach()
