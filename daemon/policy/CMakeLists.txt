file(GLOB modules CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/policies/*/*.toml")
safehouse_embed(EmbeddedModules "${PROJECT_SOURCE_DIR}/policies" ${modules})
add_library(safehouse_modules STATIC EmbeddedModules.cc)
target_link_libraries(safehouse_modules PRIVATE safehouse_options)

safehouse_library(safehouse_policy FOLDERS .
  LINK safehouse_core safehouse_modules safehouse_seatbelt)
target_link_libraries(safehouse_policy PRIVATE tomlplusplus::tomlplusplus)
