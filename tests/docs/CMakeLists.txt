safehouse_tests()
