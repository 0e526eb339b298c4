safehouse_library(safehouse_common FOLDERS . LINK tl::expected nlohmann_json::nlohmann_json)
