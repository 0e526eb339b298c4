# Commands register themselves, so they are linked as objects and not from an archive.
safehouse_program(safehouse-cli LAUNCH_PATH FOLDERS *
  LINK safehouse_run safehouse_service safehouse_client launch::protobuf)
target_compile_options(safehouse-cli PRIVATE $<$<CONFIG:Release>:-Os>)
