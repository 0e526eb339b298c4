if(NOT APPLE)
  safehouse_launch_library(fuse fuse3)
endif()

safehouse_program(safehouse-warden LAUNCH_PATH
  FOLDERS . linux darwin
  LINK safehouse_sandbox $<TARGET_NAME_IF_EXISTS:launch::fuse> launch::protobuf Threads::Threads)
