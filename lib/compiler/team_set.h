#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/compiler/policy_file.h"
#include "lib/compiler/toml_value.h"

namespace safehouse {

// Contents by path within a set.
using SetFiles = std::map<std::string, std::string, std::less<>>;

inline constexpr std::string_view kTeamFileName = "team.toml";

struct RepositoryRules {
  Strings remotes;  // patterns over what NormalRemote returns
  PolicyFile rules;
  PolicyFile locked;
};

// Where audit events are sent.
struct ExportTarget {
  std::string endpoint;
  std::map<std::string, std::string> headers;
  bool sends_detail = false;
};

struct TeamSet {
  std::string name;
  int64_t version = 0;
  int64_t offline_days = 0;  // 0: a set that cannot be synced stays in force for ever
  int64_t sync_minutes = 60;
  PolicyFile defaults;
  PolicyFile locked;
  std::vector<RepositoryRules> repositories;
  std::map<std::string, PolicyFile, std::less<>> named;
  std::optional<ExportTarget> export_target;

  // "acme v7"
  std::string Stamp() const { return Cat(name, " v", version); }
  std::vector<const PolicyFile*> AllPolicies() const;
};

// Reads team.toml and policies/NAME.toml. Errors name files as `directory`/NAME.
Result<TeamSet> ReadTeamSet(const SetFiles& files, std::string_view directory = {});

Result<> CheckExportTarget(const ExportTarget& target);

// Lower-case letters, digits, `-` and `_`: safe in a path, a message and a shell.
bool IsPlainName(std::string_view name);

// "github.com/acme/api", however a clone spells it: no scheme, user, port or ".git", lower case.
std::string NormalRemote(std::string_view url);

bool MatchesAnyRemote(const RepositoryRules& repository, const Strings& normal_remotes);

}  // namespace safehouse
