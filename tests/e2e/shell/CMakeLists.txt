safehouse_tests(LINK safehouse_term)
