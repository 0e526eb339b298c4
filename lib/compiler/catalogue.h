#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "lib/base/result.h"
#include "lib/compiler/policy_file.h"

namespace safehouse {

// The built-in modules, parsed once.
class Catalogue {
 public:
  static Result<const Catalogue*> Get();

  // By kind, in the order of their layers, then by name.
  const std::vector<BuiltInModule>& modules() const { return modules_; }

  // By name or alias, in lower case. A feature, agent or app comes before a toolchain.
  const BuiltInModule* Find(std::string_view name) const;
  Result<const BuiltInModule*> Require(std::string_view name) const;

  // Fails if `enable` or `unless` names no module. With `forbid_too`, likewise for `forbid`.
  Result<> CheckNames(const PolicyFile& file, bool forbid_too = false) const;

 private:
  static Result<Catalogue> Load();

  std::vector<BuiltInModule> modules_;
  std::map<std::string, size_t, std::less<>> names_;
};

uint32_t LayerOf(const BuiltInModule& module);
bool IsAlwaysOn(const BuiltInModule& module);
bool WorksOn(const BuiltInModule& module, v1::Platform platform);

}  // namespace safehouse
