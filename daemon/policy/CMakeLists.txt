file(GLOB modules CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/policies/*/*.toml")
set(embedded "${PROJECT_BINARY_DIR}/generated/embedded_modules.cc")
# The list is a dependency too, so that removing a module is noticed.
file(CONFIGURE OUTPUT modules.txt CONTENT "@modules@" @ONLY)
add_custom_command(OUTPUT "${embedded}"
  COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}/policies" "-DOUTPUT=${embedded}"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake"
  DEPENDS ${modules} embed.cmake "${CMAKE_CURRENT_BINARY_DIR}/modules.txt"
  VERBATIM)
add_library(safehouse_modules STATIC "${embedded}")
target_link_libraries(safehouse_modules PRIVATE safehouse_options)

safehouse_library(safehouse_policy FOLDERS .
  LINK safehouse_core safehouse_modules safehouse_seatbelt)
target_link_libraries(safehouse_policy PRIVATE tomlplusplus::tomlplusplus)
