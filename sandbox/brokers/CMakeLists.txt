if(APPLE)
  set(platform darwin)
else()
  set(platform linux)
endif()

safehouse_library(safehouse_broker_job FOLDERS job LINK safehouse_sandbox)
target_sources(safehouse_broker_job PRIVATE ../gateway/${platform}/confinement.cc)

# It does no I/O, so that tests and fuzzers can drive it.
safehouse_library(safehouse_github FOLDERS github LINK safehouse_guard)

add_subdirectory(remote)
add_subdirectory(signer)
