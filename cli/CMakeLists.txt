add_subdirectory(daemon/service)
target_compile_options(safehouse_service PRIVATE $<$<CONFIG:Release>:-Os>)

safehouse_library(safehouse_cli_common FOLDERS common LINK safehouse_sandbox safehouse_term)
target_compile_options(safehouse_cli_common PRIVATE $<$<CONFIG:Release>:-Os>)

# Handlers register themselves, so they are linked as objects and not from an archive.
file(GLOB commands CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *)
list(FILTER commands EXCLUDE REGEX "^common$|\\.")
safehouse_program(safehouse-cli LAUNCH_PATH FOLDERS ${commands}
  LINK safehouse_cli_common safehouse_audit safehouse_history safehouse_service launch::protobuf)
target_compile_options(safehouse-cli PRIVATE $<$<CONFIG:Release>:-Os>)

foreach(command changes dashboard mcp team undo)
  add_subdirectory(${command}/helper)
endforeach()
