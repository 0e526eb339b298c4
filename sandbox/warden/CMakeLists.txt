if(APPLE)
  set(platform_folders darwin watcher/darwin)
else()
  set(platform_folders linux history/linux watcher/linux fuse syscalls)
  safehouse_launch_library(fuse fuse3)
endif()

safehouse_program(safehouse-warden LAUNCH_PATH
  FOLDERS . asking brokers control desktop history limits recorder watcher ${platform_folders}
  LINK safehouse_history safehouse_sandbox $<TARGET_NAME_IF_EXISTS:launch::fuse> launch::protobuf Threads::Threads)
