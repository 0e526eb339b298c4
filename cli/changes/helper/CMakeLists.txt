pkg_check_modules(libgit2 REQUIRED IMPORTED_TARGET GLOBAL libgit2>=1.5)

safehouse_library(safehouse_copy
  FOLDERS . git review
  LINK safehouse_history safehouse_sandbox safehouse_term PkgConfig::libgit2 PkgConfig::sodium Threads::Threads)

# A program apart, so that libgit2 and threads stay out of the client.
safehouse_program(safehouse-copy FOLDERS cli
  LINK safehouse_copy protobuf::libprotobuf-lite)
