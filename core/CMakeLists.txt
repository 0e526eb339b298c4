configure_file(version.h.in "${PROJECT_BINARY_DIR}/generated/core/version.h")
safehouse_library(safehouse_core FOLDERS . LINK safehouse_common safehouse_proto)
