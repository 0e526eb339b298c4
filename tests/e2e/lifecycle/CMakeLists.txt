safehouse_tests(LINK safehouse_ipc)
