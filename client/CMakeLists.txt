# Objects, since `run` registers itself and nothing else refers to it.
safehouse_sources(run_sources .)
add_library(safehouse_run OBJECT ${run_sources})
target_compile_options(safehouse_run PRIVATE ${SAFEHOUSE_WARNINGS} $<$<CONFIG:Release>:-Os>)
target_link_libraries(safehouse_run PUBLIC safehouse_sandbox safehouse_term)

safehouse_program(safehouse PUBLIC LAUNCH_PATH LINK safehouse_run launch::protobuf)
