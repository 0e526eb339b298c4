#include "daemon/teams/memberships.h"

#include <limits>

#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/compiler/team/manifest.h"
#include "lib/compiler/team_set.h"
#include "lib/ipc/locations.h"
#include "lib/policy/policy_entry.h"

namespace safehouse {
namespace {

constexpr std::string_view kMembershipSuffix = ".toml";

std::string MembershipPath(std::string_view parent, std::string_view team) {
  return JoinPath(parent, Cat("teams/", team, kMembershipSuffix));
}

Result<> CheckOnlyRootWrites(const std::string& file) {
  for (std::string path = file; IsWithin(path, MachineConfigDirectory()); path = ParentOf(path)) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) return FailWithErrno("cannot read", path);
    if (status.st_uid != 0 || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
      return Fail(Cat(path, " enrols this machine in a team, but others than root can change it"),
                  "as root: chown root, and chmod go-w");
    }
  }
  return {};
}

Result<Membership> ReadMembership(const std::string& path, std::string_view team) {
  const TomlChecker checker(path);
  const std::string content = TRY(ReadFile(path));
  const TomlValue document = TRY(ParseToml(path, content));
  if (const TomlValue* format = document.Find("format")) {
    if (TRY(checker.Number(*format, 1, std::numeric_limits<int64_t>::max())) > 1) {
      return checker.At(*format, "the file is in a newer format", "upgrade Safehouse");
    }
  }
  TRY(checker.ExpectTable(document, {"format", "source", "key", "min_version", "ca_file"}));
  const TomlValue& source = *TRY(checker.Required(document, "source"));
  const TomlValue& key = *TRY(checker.Required(document, "key"));
  std::string source_text = TRY(checker.Text(source));
  Membership membership{std::string(team), std::move(source_text)};
  TRY(checker.Placed(source, SetSource::Parse(membership.source)));
  membership.key = TRY(checker.Placed(key, PublicKey::Parse(key.text)));
  if (const TomlValue* least = document.Find("min_version")) {
    membership.min_version = TRY(checker.Number(*least, 1, std::numeric_limits<int64_t>::max()));
  }
  if (const TomlValue* file = document.Find("ca_file")) {
    membership.ca_file = TRY(checker.Text(*file));
    if (!membership.ca_file.starts_with('/'))
      return checker.At(*file, "`ca_file` is no absolute path", "start it with /");
  }
  return membership;
}

Result<> AddMemberships(std::string_view parent, bool by_machine, std::vector<Membership>& found) {
  const std::string directory = JoinPath(parent, "teams");
  if (access(directory.c_str(), F_OK) != 0 && errno == ENOENT) return {};
  auto entries = TRY(ListDirectory(directory));
  std::sort(entries.begin(), entries.end(), [](auto& a, auto& b) { return a.name < b.name; });
  for (const DirectoryEntry& entry : entries) {
    if (entry.name.starts_with('.') || !entry.name.ends_with(kMembershipSuffix)) continue;
    const std::string team = entry.name.substr(0, entry.name.size() - kMembershipSuffix.size());
    const std::string path = JoinPath(directory, entry.name);
    if (!IsPlainName(team))
      return Fail(Cat(path, " names no team"), "call it TEAM.toml, in lower case");
    if (std::any_of(found.begin(), found.end(), [&](const auto& m) { return m.team == team; })) {
      continue;
    }
    if (by_machine) TRY(CheckOnlyRootWrites(path));
    found.push_back(TRY(ReadMembership(path, team)));
    if (by_machine) found.back().enrolment = path;
  }
  return {};
}

}  // namespace

Result<std::vector<Membership>> ListMemberships(std::string_view state_directory) {
  std::vector<Membership> memberships;
  TRY(AddMemberships(MachineConfigDirectory(), true, memberships));
  TRY(AddMemberships(state_directory, false, memberships));
  return memberships;
}

Result<> SaveMembership(std::string_view state_directory, const Membership& membership) {
  const std::string path = MembershipPath(state_directory, membership.team);
  TRY(MakeDirectories(std::string(ParentOf(path))));
  return WriteFileAtomically(path, Cat("format = 1\nsource = ", TomlString(membership.source),
                                       "\nkey = \"", membership.key.Base64(), "\"\n"));
}

Result<> CheckMayLeave(std::string_view state_directory, std::string_view team) {
  const auto unknown = [&] {
    return Fail(Cat("you are in no team called `", team, "`"),
                "`safehouse team status` lists yours");
  };
  if (!IsPlainName(team)) return unknown();
  if (const std::string file = MembershipPath(MachineConfigDirectory(), team);
      FileType(file) != 0) {
    return Fail(Cat("this machine is enrolled in team ", team, " by ", file),
                "only an administrator can remove that file");
  }
  if (FileType(MembershipPath(state_directory, team)) == 0) return unknown();
  return {};
}

Result<> RemoveMembership(std::string_view state_directory, std::string_view team) {
  const std::string path = MembershipPath(state_directory, team);
  if (unlink(path.c_str()) == 0 || errno == ENOENT) return {};
  return FailWithErrno("cannot remove", path);
}

}  // namespace safehouse
