#pragma once

#include <string>

#include "safehouse/v1/copies.pb.h"
#include "safehouse/v1/policy.pb.h"
#include "tests/support/tree_description.h"
#include "tests/support/world.h"

namespace safehouse::test {

// Drives safehouse-copy as the client does, but with no sandbox, so that a test can do in the copy
// all that the worst session might.
class CopyTest : public WorldTest {
 protected:
  CopyTest();

  void AddRule(v1::FileRule::Effect effect, uint32_t access, std::string_view path);

  // Makes a copy, or resumes one, and returns its lock. Sets `id` and `copied`.
  Result<UniqueFd> Launch(const std::string& resume = {});
  // Runs a script in the copy.
  std::string InCopy(const std::string& script) const;
  // A new copy, changed by `script`.
  void Session(const std::string& script);

  [[nodiscard]] ProcessOutput Changes(Strings arguments) const;
  [[nodiscard]] ProcessOutput Apply(Strings arguments = {}) const;
  TreeDescription Project() const { return DescribeTree(world.project); }

  v1::Policy policy;
  std::string shared_git;
  std::string id;
  v1::CopyInfo copied;
};

}  // namespace safehouse::test
