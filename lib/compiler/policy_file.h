#pragma once

#include <string>
#include <vector>

#include "lib/base/strings.h"
#include "lib/compiler/keys.h"
#include "lib/compiler/path_template.h"

// A policy file after reading: checked, and the same for every machine.
namespace safehouse {

// The extras of an entry that is written as a table.
struct EntryOptions {
  std::string why;
  std::string unless;
  Strings except;
  Strings used_by;
  Strings json_keys;
  std::string initial;
  v1::FileFormat format = v1::FORMAT_UNSPECIFIED;  // of a view, or of a file to follow
  std::string view_variable;
  Strings read_keys;
  Strings write_keys;
  Strings include_keys;
  bool in_parents = false;
  bool itself = false;
  bool if_secret = false;
  bool may_be_private = false;
};

// One thing that a file says: an item of a list, a member of a map, or a single value.
struct Statement {
  const KeyInfo* info = nullptr;
  v1::Platform platform = v1::PLATFORM_UNSPECIFIED;  // unspecified: both
  uint32_t line = 0;
  std::string value;   // as written: a path, a name, a host, an operation
  std::string detail;  // a variable's value, a pinned address, a Seatbelt filter
  Strings items;       // the commands, or a filter's values
  PathTemplate path;
  EntryOptions options;

  Key key() const { return info->key; }
  bool AppliesTo(v1::Platform target) const {
    return platform == v1::PLATFORM_UNSPECIFIED || platform == target;
  }
};

struct PolicyFile {
  std::string source;
  std::vector<Statement> statements;
};

// The [module] table of a built-in module, with its rules.
struct BuiltInModule {
  std::string name;
  std::string kind;  // base, toolchain, feature, agent or app
  std::string summary;
  Strings aliases;
  Strings commands;
  Strings bundles;
  Strings arguments;
  Strings folder_options;
  Strings platforms;  // empty: both
  std::string leaves_sandbox;
  std::string cost;  // what enabling it gives up
  std::string note;
  PolicyFile rules;
  PolicyFile credentials;
  std::string_view text;
};

inline std::string_view PlatformName(v1::Platform platform) {
  return platform == v1::PLATFORM_DARWIN ? "darwin" : "linux";
}

}  // namespace safehouse
