safehouse_tests(LINK safehouse_ipc safehouse_guard)
target_sources(asking_tests PRIVATE
  "${PROJECT_SOURCE_DIR}/cli/dashboard/helper/board.cc"
  "${PROJECT_SOURCE_DIR}/cli/requests/notification.cc")
