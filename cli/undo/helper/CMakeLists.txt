# A program apart, as safehouse-copy is, whose journal and merge it shares.
safehouse_program(safehouse-undo FOLDERS .
  LINK safehouse_copy safehouse_cli_common protobuf::libprotobuf-lite)
