include(CheckLinkerFlag)

# The build tree is laid out as an install is, so that the programs find each other in both.
set(SAFEHOUSE_PRIVATE_PROGRAMS libexec/safehouse)

set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2")
if(NOT APPLE)
  # Nothing here is a shared library, so calls between our own functions may be inlined.
  string(APPEND CMAKE_CXX_FLAGS_RELEASE " -fno-semantic-interposition")
endif()

add_library(safehouse_options INTERFACE)
target_include_directories(safehouse_options INTERFACE "${PROJECT_SOURCE_DIR}")
target_compile_options(safehouse_options INTERFACE
  -fstack-protector-strong -ffunction-sections -fdata-sections)
target_compile_definitions(safehouse_options INTERFACE _GLIBCXX_ASSERTIONS)
if(APPLE)
  target_compile_definitions(safehouse_options INTERFACE _DARWIN_C_SOURCE)
  target_link_options(safehouse_options INTERFACE LINKER:-dead_strip)
else()
  target_link_options(safehouse_options INTERFACE LINKER:--gc-sections,-z,relro,-z,now)
endif()

set(SAFEHOUSE_WARNINGS
  -Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow -Wformat=2 -Wnon-virtual-dtor
  -Woverloaded-virtual -Wimplicit-fallthrough -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 reports an impossible overlap inside std::string (its bug 105651).
  list(APPEND SAFEHOUSE_WARNINGS -Wno-restrict)
  # In a unity build it takes every source for a header, and objects to its local types.
  list(APPEND SAFEHOUSE_WARNINGS -Wno-subobject-linkage)
else()
  list(APPEND SAFEHOUSE_WARNINGS -Wno-gnu-statement-expression)
endif()
if(SAFEHOUSE_WERROR)
  list(APPEND SAFEHOUSE_WARNINGS -Werror)
endif()

# The .cc files in the given folders, less main.cc and those of the other platform: a file is for
# one platform if its name ends in _linux or _darwin, or its folder is linux/ or darwin/.
function(safehouse_sources result)
  list(TRANSFORM ARGN APPEND "/*.cc" OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" ${patterns})
  if(APPLE)
    set(other linux)
  else()
    set(other darwin)
  endif()
  list(FILTER sources EXCLUDE REGEX "(^|/)main\\.cc$|(^|/)${other}/|_${other}(_test)?\\.cc$")
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# safehouse_library(<name> FOLDERS <folder>... [LINK <target>...])
function(safehouse_library name)
  cmake_parse_arguments(ARG "" "" "FOLDERS;LINK" ${ARGN})
  safehouse_sources(sources ${ARG_FOLDERS})
  add_library(${name} STATIC ${sources})
  target_compile_options(${name} PRIVATE ${SAFEHOUSE_WARNINGS})
  target_link_libraries(${name} PUBLIC safehouse_options ${ARG_LINK})
endfunction()

# safehouse_program(<name> [PUBLIC] [LAUNCH_PATH] [FOLDERS <folder>...] [LINK <target>...])
# Built from main.cc. PUBLIC ones go in bin/; LAUNCH_PATH ones are static where that can be.
function(safehouse_program name)
  cmake_parse_arguments(ARG "PUBLIC;LAUNCH_PATH" "" "FOLDERS;LINK" ${ARGN})
  if(ARG_FOLDERS)
    safehouse_sources(sources ${ARG_FOLDERS})
  endif()
  add_executable(${name} main.cc ${sources})
  target_compile_options(${name} PRIVATE ${SAFEHOUSE_WARNINGS})
  target_link_libraries(${name} PRIVATE safehouse_options ${ARG_LINK})
  if(ARG_LAUNCH_PATH AND SAFEHOUSE_STATIC)
    target_link_options(${name} PRIVATE -static-pie)
    # A smaller file, with fewer pages to read at each start.
    check_linker_flag(CXX "LINKER:--fatal-warnings,-z,pack-relative-relocs" SAFEHOUSE_PACKS_RELOCATIONS)
    if(SAFEHOUSE_PACKS_RELOCATIONS)
      target_link_options(${name} PRIVATE LINKER:-z,pack-relative-relocs)
    endif()
  endif()
  set(destination ${SAFEHOUSE_PRIVATE_PROGRAMS})
  if(ARG_PUBLIC)
    set(destination bin)
  endif()
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${destination}"
    INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${name} RUNTIME DESTINATION ${destination})
endfunction()

# safehouse_embed(<function> <base folder> <file>...): makes <function>.cc
function(safehouse_embed function base)
  set(script "${PROJECT_SOURCE_DIR}/tools/cmake/embed.cmake")
  # The list is a dependency too, so that removing a file is noticed.
  file(CONFIGURE OUTPUT "${function}.txt" CONTENT "@ARGN@" @ONLY)
  add_custom_command(OUTPUT "${function}.cc"
    COMMAND "${CMAKE_COMMAND}" "-DFUNCTION=${function}" "-DBASE=${base}" "-DINPUTS=${ARGN}"
            "-DOUTPUT=${function}.cc" -P "${script}"
    DEPENDS "${script}" "${CMAKE_CURRENT_BINARY_DIR}/${function}.txt" ${ARGN}
    VERBATIM)
endfunction()
