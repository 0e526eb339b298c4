#pragma once

#include <vector>

#include "lib/compiler/policy_file.h"
#include "lib/compiler/toml_value.h"

namespace safehouse {

// Turns the value of one key into statements, and checks all that needs no other file.
class StatementReader {
 public:
  explicit StatementReader(const TomlChecker& checker) : checker_(checker) {}

  // `blank` has the key and the platform.
  Result<> Read(const TomlValue& value, Statement blank);

  std::vector<Statement> Take() { return std::move(statements_); }

 private:
  Result<> ReadText(const TomlValue& value, Statement statement);
  Result<> ReadMapMember(const TomlValue& member, Statement statement);
  Result<> ReadPathEntry(const TomlValue& entry, Statement statement);
  Result<> ReadFollowEntry(const TomlValue& entry, Statement statement);
  Result<> ReadHostEntry(const TomlValue& entry, Statement statement);
  Result<> ReadDarwinEntry(const TomlValue& entry, Statement statement);
  Result<> ReadCommands(const TomlValue& value, Statement statement);
  Result<EntryOptions> ReadOptions(const TomlValue& entry) const;
  bool IsModule() const { return checker_.source().starts_with("builtin:"); }
  Result<> Add(const TomlValue& value, Statement statement);

  const TomlChecker& checker_;
  std::vector<Statement> statements_;
  size_t rule_count_ = 0;
  size_t expanded_bytes_ = 0;
};

}  // namespace safehouse
