safehouse_library(safehouse_seatbelt FOLDERS . LINK safehouse_core)
# On Linux no launch needs it, and the client should be small.
target_compile_options(safehouse_seatbelt PRIVATE $<$<AND:$<CONFIG:Release>,$<PLATFORM_ID:Linux>>:-Os>)
