safehouse_library(safehouse_base FOLDERS base LINK tl::expected nlohmann_json::nlohmann_json)
safehouse_library(safehouse_policy FOLDERS policy LINK safehouse_base safehouse_proto)
safehouse_library(safehouse_sbpl FOLDERS policy/sbpl LINK safehouse_policy)

configure_file(ipc/version.h.in "${PROJECT_BINARY_DIR}/generated/lib/ipc/version.h")
safehouse_library(safehouse_term FOLDERS term LINK safehouse_policy)

safehouse_launch_library(nghttp2 libnghttp2)
safehouse_library(safehouse_ipc FOLDERS ipc LINK safehouse_policy launch::nghttp2)

safehouse_library(safehouse_history FOLDERS tree history LINK safehouse_ipc)

safehouse_launch_library(libsodium libsodium)
safehouse_library(safehouse_audit FOLDERS audit LINK safehouse_policy launch::libsodium)

# This code runs once, so its size counts for more than its loops.
target_compile_options(safehouse_term PRIVATE $<$<CONFIG:Release>:-Os>)

file(GLOB modules CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/policies/*/*.toml")
safehouse_embed(EmbeddedModules "${PROJECT_SOURCE_DIR}/policies" ${modules})
add_library(safehouse_modules STATIC EmbeddedModules.cc)
target_link_libraries(safehouse_modules PRIVATE safehouse_options)

safehouse_library(safehouse_appended FOLDERS compiler/appended LINK safehouse_sbpl)
safehouse_library(safehouse_compiler FOLDERS compiler
  LINK safehouse_ipc safehouse_modules safehouse_appended)
target_link_libraries(safehouse_compiler PRIVATE tomlplusplus::tomlplusplus)

safehouse_library(safehouse_team_set FOLDERS compiler/team LINK safehouse_compiler PkgConfig::sodium)
