// mock-model PORT COMMAND: serves the mock until it is killed. It prints its address once it is
// listening, and then a line for each request.
#include <unistd.h>

#include <iostream>

#include "lib/base/strings.h"
#include "tests/e2e/agents/mock/model.h"

int main(int argc, char** argv) {
  using safehouse::test::ModelRequest;
  const auto port = argc == 3 ? safehouse::ParseInteger(argv[1]) : std::nullopt;
  if (!port) {
    std::cerr << "usage: mock-model PORT COMMAND\n";
    return 2;
  }
  std::cout << std::unitbuf;
  const safehouse::test::MockModel model(argv[2], static_cast<uint16_t>(*port),
                                         [](const ModelRequest& request) {
                                           std::cout << request.target;
                                           for (const auto& [name, value] : request.headers)
                                             std::cout << ' ' << name << '=' << value;
                                           std::cout << ' ' << request.body << '\n';
                                         });
  std::cout << model.url() << '\n';
  for (;;) pause();
}
