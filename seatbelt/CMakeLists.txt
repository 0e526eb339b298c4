safehouse_library(safehouse_seatbelt FOLDERS . LINK safehouse_core)
