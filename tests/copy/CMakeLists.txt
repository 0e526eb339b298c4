safehouse_tests(LINK safehouse_core)
