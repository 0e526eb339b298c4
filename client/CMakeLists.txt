safehouse_program(safehouse PUBLIC LAUNCH_PATH FOLDERS .
  LINK safehouse_sandbox safehouse_term launch::protobuf)
target_compile_options(safehouse PRIVATE $<$<CONFIG:Release>:-Os>)
