safehouse_tests(LINK safehouse_ipc)
target_compile_definitions(session_tests PRIVATE SAFEHOUSE_IS_STATIC=$<BOOL:${SAFEHOUSE_STATIC}>)
