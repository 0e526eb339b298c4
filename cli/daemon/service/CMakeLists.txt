function(read_template variable path)
  file(READ "${PROJECT_SOURCE_DIR}/${path}" text)
  set(${variable} "${text}" PARENT_SCOPE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${path}")
endfunction()

read_template(LAUNCHD_AGENT launchd/agent.plist.in)
read_template(SYSTEMD_SOCKET packaging/systemd/safehouse.socket.in)
read_template(SYSTEMD_SERVICE packaging/systemd/safehouse.service.in)
configure_file(templates.h.in "${PROJECT_BINARY_DIR}/generated/cli/daemon/service/templates.h" @ONLY)

safehouse_library(safehouse_service FOLDERS . LINK safehouse_ipc)

if(NOT APPLE)
  install(FILES "${PROJECT_SOURCE_DIR}/packaging/apparmor/safehouse" DESTINATION share/safehouse/apparmor)
endif()
