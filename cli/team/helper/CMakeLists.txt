find_package(CURL REQUIRED)

safehouse_program(safehouse-policy FOLDERS .
  LINK safehouse_team_set safehouse_term CURL::libcurl protobuf::libprotobuf-lite)
