#pragma once

#include "tests/support/tree_description.h"
#include "tests/support/world.h"

namespace safehouse::test {

inline const std::string kGitState =
    "git fsck --strict --no-dangling; git for-each-ref; git symbolic-ref -q HEAD || true; git "
    "ls-files -s; git stash list";

// A small repository, and sessions in it.
class Undoing {
 public:
  explicit Undoing(const World& world, Strings options = {})
      : world_(world), options_(std::move(options)) {
    world.Setup(kSmallRepository);
  }

  // The session's shell plays the agent, so each command in `script` is a step.
  void Session(const std::string& script, Strings options = {}) const {
    options.insert(options.end(), options_.begin(), options_.end());
    ASSERT_TRUE(Succeeded(world_.Confined(Cat("set -e\n", script, "\n:"), options)));
  }

  // Until then the warden may take an edit of the host's for the session's.
  void AwaitEnd() const {
    ASSERT_TRUE(Eventually([&] { return world_.Query({"sessions", "--running"}).empty(); }));
  }

  [[nodiscard]] ProcessOutput Undo(Strings arguments = {}) const {
    arguments.insert(arguments.begin(), {"undo", "--yes"});
    return world_.Safehouse(arguments);
  }
  [[nodiscard]] ProcessOutput Redo() const { return world_.Safehouse({"redo", "--yes"}); }

  using State = std::pair<TreeDescription, std::string>;
  State Now() const { return {DescribeTree(world_.project), world_.Setup(kGitState)}; }

  // The number of the step whose command has `words` in it.
  std::string Step(std::string_view words) const {
    for (const Json& step : world_.Query({"history"})) {
      if (step["command"].get<std::string>().find(words) != std::string::npos)
        return step["step"].dump();
    }
    return "none";
  }

  // What the store's saved files take.
  int64_t SavedBytes() const {
    return std::stoll(world_.Setup(
        Cat("find '", world_.state, "/history' -path '*/files/*' -type f -exec cat {} + | wc -c")));
  }

 private:
  const World& world_;
  Strings options_;
};

}  // namespace safehouse::test
