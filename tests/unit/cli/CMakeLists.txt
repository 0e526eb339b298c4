safehouse_tests(LINK safehouse_mcp)
