#pragma once

#include "tests/e2e/network/internet.h"
#include "tests/support/world.h"

namespace safehouse::test {

// A World whose network is the Internet of the test, whose certificate is the project's ca.pem.
class OnlineWorld : public WorldTest {
 protected:
  void SetUp() override;
  void TearDown() override;
  void Attach(Internet& servers);

  // Starts a bash script under `safehouse run OPTIONS`, and returns the session's id. The script
  // can call `await NAME` to wait for a file in the project.
  std::string StartSession(const std::string& script, Strings options);
  void AwaitFile(std::string_view path) const;

  // Waits for a denial for which "action target" holds `text`, and returns it.
  Json AwaitDenial(std::string_view text) const;

  // The gateways of this world's sessions, and their helpers.
  std::vector<pid_t> GatewayProcesses() const;

  bool Has(const char* program) const;

  // Answers for /repo.git with a repository whose file says "cloned", to those who `admit`.
  void ServeRepository(const std::function<bool(const gateway::HttpHead&)>& admit);

  Internet* internet = nullptr;

 private:
  std::vector<pid_t> sessions_;
};

#define REQUIRE_PROGRAM(name) \
  if (!Has(name)) GTEST_SKIP() << (name) << " is not installed"

}  // namespace safehouse::test
