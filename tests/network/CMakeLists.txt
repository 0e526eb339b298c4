find_package(OpenSSL 3 REQUIRED)
safehouse_tests(LINK safehouse_gateway_wire OpenSSL::SSL Threads::Threads)
