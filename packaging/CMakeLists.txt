# What an installation holds besides the programs. This folder comes last, since the manual page
# and the completions are printed by the programs that were installed before it.
install(DIRECTORY "${PROJECT_SOURCE_DIR}/policies/schema" DESTINATION share/safehouse)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/proto/safehouse" DESTINATION share/safehouse/proto)

if(NOT CMAKE_CROSSCOMPILING)
  install(CODE "execute_process(
    COMMAND \"${CMAKE_CURRENT_SOURCE_DIR}/install-extras\" \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\"
    COMMAND_ERROR_IS_FATAL ANY)")
endif()
