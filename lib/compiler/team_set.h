#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/compiler/policy_file.h"
#include "lib/compiler/toml_value.h"
#include "safehouse/v1/network.pb.h"

namespace safehouse {

// Contents by path within a set.
using SetFiles = std::map<std::string, std::string, std::less<>>;

inline constexpr std::string_view kTeamFileName = "team.toml";

struct RepositoryRules {
  Strings remotes;  // patterns over what NormalRemote returns
  PolicyFile rules;
  PolicyFile locked;
  PolicyFile trial;
};

// Widens the team's own ceiling. It needs a remote that matches, a user that matches, or both.
struct ExceptionRules {
  Strings remotes;       // as in RepositoryRules; empty for any
  Strings users;         // empty for any
  int64_t last_day = 0;  // since 1970, in UTC
  std::string why;
  uint32_t line = 0;
  PolicyFile widens;

  std::string LastDayText() const;
  bool IsFor(std::string_view user) const { return users.empty() || Contains(users, user); }
};

// Where audit events are sent.
struct ExportTarget {
  std::string endpoint;
  std::map<std::string, std::string> headers;
  bool sends_detail = false;
  // Whom to trust: a file on each machine, or what a file of the set holds.
  std::string ca_file{};
  std::string authorities{};
};

struct TeamSet {
  std::string name;
  int64_t version = 0;
  int64_t offline_days = 0;  // 0: a set that cannot be synced stays in force for ever
  int64_t sync_minutes = 60;
  std::string min_safehouse;
  // It has a key that Safehouse 0.1 does not know, so its manifest says that it is newer.
  bool is_second_format = false;
  PolicyFile defaults;
  PolicyFile locked;
  PolicyFile trial;
  std::vector<ExceptionRules> exceptions;
  std::vector<v1::TeamSecret> secrets;
  std::vector<RepositoryRules> repositories;
  std::map<std::string, PolicyFile, std::less<>> named;
  std::optional<ExportTarget> export_target;

  // "acme v7"
  std::string Stamp() const { return Cat(name, " v", version); }
  std::vector<const PolicyFile*> AllPolicies() const;
};

// Reads team.toml and policies/NAME.toml. Errors name files as `directory`/NAME.
Result<TeamSet> ReadTeamSet(const SetFiles& files, std::string_view directory = {});

// The fix for a set that this version cannot take.
inline constexpr const char* kUpgradeSafehouse = "upgrade Safehouse";

// Fails if the set's `min_safehouse` is later than this version. It reads no other key, since a
// later version may have added some.
Result<> CheckOwnVersionSuffices(const SetFiles& files);
bool IsLaterVersion(std::string_view version, std::string_view other);

Result<> CheckExportTarget(const ExportTarget& target);

// Lower-case letters, digits, `-` and `_`: safe in a path, a message and a shell.
bool IsPlainName(std::string_view name);

// "github.com/acme/api", however a clone spells it: no scheme, user, port or ".git", lower case.
std::string NormalRemote(std::string_view url);

bool MatchesAnyRemote(const Strings& patterns, const Strings& normal_remotes);

}  // namespace safehouse
