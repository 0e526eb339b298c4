safehouse_library(safehouse_seatbelt_log FOLDERS .
  LINK safehouse_seatbelt nlohmann_json::nlohmann_json Threads::Threads)
