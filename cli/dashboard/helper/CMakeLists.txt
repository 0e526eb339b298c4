# The ncurses of macOS has wide characters under the plain name.
if(APPLE)
  set(curses ncurses)
else()
  pkg_check_modules(ncursesw REQUIRED IMPORTED_TARGET ncursesw)
  set(curses PkgConfig::ncursesw)
endif()

safehouse_program(safehouse-dashboard FOLDERS .
  LINK safehouse_term safehouse_ipc ${curses} protobuf::libprotobuf-lite Threads::Threads)
target_sources(safehouse-dashboard PRIVATE "${PROJECT_SOURCE_DIR}/cli/common/presentation.cc")
