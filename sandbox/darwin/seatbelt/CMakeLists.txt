# Built on Linux too, which checks its profiles against a model.
safehouse_library(safehouse_seatbelt FOLDERS . LINK safehouse_sbpl safehouse_ipc)
