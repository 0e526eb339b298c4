#pragma once

#include <memory>
#include <string_view>

#include "lib/base/result.h"
#include "lib/compiler/policy_file.h"
#include "lib/compiler/toml_value.h"

namespace safehouse {

// After braces are expanded.
inline constexpr size_t kMaxRulesInFile = 10000;
inline constexpr size_t kMaxExceptions = 256;

Result<PolicyFile> ReadPolicy(std::string_view source, std::string_view content);

// As ReadPolicy, remembering recent results. Thread-safe.
Result<std::shared_ptr<const PolicyFile>> ReadPolicyCached(std::string_view source,
                                                           std::string_view content);

// Reads the policy keys of `table` that are valid in `places`. The caller reads `other_keys`.
Result<PolicyFile> ReadPolicyTable(const TomlChecker& checker, const TomlValue& table,
                                   uint32_t places, const Strings& other_keys);

// `path` is under policies/, as in "toolchains/node.toml". The result points into `content`.
Result<BuiltInModule> ReadModule(std::string_view source, std::string_view path,
                                 std::string_view content);

}  // namespace safehouse
