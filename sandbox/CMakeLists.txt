if(NOT APPLE)
  safehouse_launch_library(seccomp libseccomp)
endif()

add_subdirectory(darwin/seatbelt)

safehouse_library(safehouse_guard FOLDERS guard LINK safehouse_policy)

safehouse_library(safehouse_sandbox
  FOLDERS resolve resolve/options views launch launch/network launch/secrets linux darwin
  LINK safehouse_guard safehouse_ipc $<TARGET_NAME_IF_EXISTS:launch::seccomp> safehouse_seatbelt)
# This code runs once, so its size counts for more than its loops.
target_compile_options(safehouse_sandbox PRIVATE $<$<CONFIG:Release>:-Os>)
# These run for each file of a project, or in the warden for each request.
set_source_files_properties(
  resolve/tree_search.cc resolve/project_secrets.cc linux/mount_calls.cc linux/observed_calls.cc
  linux/process_memory.cc
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)

add_subdirectory(gateway)
add_subdirectory(brokers)
add_subdirectory(warden)
