find_package(CURL REQUIRED)

safehouse_program(safehouse-policy FOLDERS .
  LINK safehouse_team_set safehouse_cli_common CURL::libcurl protobuf::libprotobuf-lite)
