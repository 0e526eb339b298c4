#pragma once

#include "tests/e2e/asking/person.h"
#include "tests/e2e/network/online_world.h"

namespace safehouse::test {

inline constexpr const char* kForgeToken = "ghp_REALforge0123456789abcdefghijklmnopq";

// A code host, git.example.test, with corp/app, corp/lib and corp/other. It has a real sshd, a real
// `git http-backend` and an LFS store, and all of them need the user's key or token. The project is
// a clone of corp/app, whose branches are main and shared.
class Forge : public OnlineWorld {
 protected:
  void SetUp() override;
  void Clone(std::string_view transport);

  [[nodiscard]] ProcessOutput Run(const std::string& script,
                                  const std::string& features = "git-remote") const {
    return world.Confined("set -e; " + script, {"--enable", features});
  }
  // Each ref of corp/app, with its id.
  std::string Refs() const { return world.Setup("git -C ~/../forge/corp/app.git for-each-ref"); }
  std::vector<Json> Records(std::string_view kind) const;

  std::string url;  // of corp/app
  std::function<std::string(const gateway::HttpHead&, const std::string& body)> api;
  Person person{world};

 private:
  std::string AnswerWeb(const gateway::HttpHead& request, const std::string& body) const;
  std::string AnswerLfs(const gateway::HttpHead& request, const std::string& body) const;
};

}  // namespace safehouse::test
