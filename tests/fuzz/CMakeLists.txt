option(SAFEHOUSE_FUZZ "Link the fuzz targets; needs clang, and -fsanitize=fuzzer-no-link" OFF)

add_library(safehouse_fuzz STATIC fuzz.cc libfuzzer_entry.cc)
target_link_libraries(safehouse_fuzz PUBLIC safehouse_base)

# safehouse_fuzzer(<folder> LINK <target>... [SOURCES <path from the root>...])
# `./dev fuzz` links a libFuzzer program from the folder's checks. Other builds only compile them,
# all together, which is quicker.
function(safehouse_fuzzer folder)
  cmake_parse_arguments(ARG "" "" "LINK;SOURCES" ${ARGN})
  safehouse_sources(checks ${folder})
  if(SAFEHOUSE_FUZZ)
    list(TRANSFORM ARG_SOURCES PREPEND "${PROJECT_SOURCE_DIR}/")
    add_executable(${folder}_fuzzer ${checks} ${ARG_SOURCES})
    target_link_options(${folder}_fuzzer PRIVATE -fsanitize=fuzzer)
    target_link_libraries(${folder}_fuzzer PRIVATE safehouse_fuzz ${ARG_LINK} protobuf::libprotobuf)
  else()
    target_sources(safehouse_fuzz PRIVATE ${checks})
    target_link_libraries(safehouse_fuzz PRIVATE ${ARG_LINK})
  endif()
endfunction()

if(SAFEHOUSE_FUZZ)
  # Generated code is not ours to fuzz, and takes long to instrument.
  target_compile_options(safehouse_proto PRIVATE -fno-sanitize=all)
endif()

safehouse_fuzzer(network LINK safehouse_gateway_wire)
safehouse_fuzzer(core LINK safehouse_ipc SOURCES sandbox/guard/git_config.cc sandbox/guard/git_guard.cc
  sandbox/resolve/launch_history.cc sandbox/warden/fuse/git_command.cc)
safehouse_fuzzer(seatbelt LINK safehouse_seatbelt_log safehouse_appended)
safehouse_fuzzer(mcp LINK safehouse_mcp SOURCES sandbox/warden/watcher/json_changes.cc)
safehouse_fuzzer(team LINK safehouse_audit safehouse_team_set SOURCES daemon/teams/memberships.cc)
safehouse_fuzzer(policy LINK safehouse_compiler tomlplusplus::tomlplusplus
  SOURCES daemon/approvals/grants/toml_edit.cc daemon/audit/limits.cc)
safehouse_fuzzer(history LINK safehouse_history SOURCES sandbox/warden/history/command_lines.cc
  sandbox/warden/recorder/repository.cc)
safehouse_fuzzer(brokers LINK safehouse_github)
safehouse_fuzzer(inside LINK safehouse_guard)
safehouse_fuzzer(views LINK safehouse_sandbox)
safehouse_fuzzer(client LINK safehouse_sandbox safehouse_cli_common)
safehouse_fuzzer(repository LINK safehouse_copy safehouse_sandbox)
