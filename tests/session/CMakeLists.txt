safehouse_tests(LINK safehouse_core)
target_compile_definitions(session_tests PRIVATE SAFEHOUSE_IS_STATIC=$<BOOL:${SAFEHOUSE_STATIC}>)
