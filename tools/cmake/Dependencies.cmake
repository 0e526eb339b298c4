# What more than one folder uses. A folder finds the rest itself.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(tl-expected CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(tomlplusplus CONFIG REQUIRED)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)

# Debian's Protobuf ships no CMake config.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED)
endif()

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  set(SAFEHOUSE_STATIC OFF)
endif()

# Defines launch::<name>: the library as the programs on the launch path link it.
function(safehouse_launch_library name module)
  pkg_check_modules(${name} REQUIRED IMPORTED_TARGET GLOBAL ${module})
  add_library(launch::${name} INTERFACE IMPORTED GLOBAL)
  if(SAFEHOUSE_STATIC)
    target_include_directories(launch::${name} INTERFACE ${${name}_INCLUDE_DIRS})
    target_link_directories(launch::${name} INTERFACE ${${name}_STATIC_LIBRARY_DIRS})
    target_link_libraries(launch::${name} INTERFACE ${${name}_STATIC_LIBRARIES})
  else()
    target_link_libraries(launch::${name} INTERFACE PkgConfig::${name})
  endif()
endfunction()

safehouse_launch_library(protobuf protobuf-lite)
