#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/store/database.h"
#include "lib/compiler/compiler.h"
#include "safehouse/v1/policies.pb.h"

// What the daemon remembers of projects. A project is its directory, with links resolved.
namespace safehouse {

Result<ProjectHistory> ReadProjectHistory(Database& database, std::string_view project);

// No `content` approves the file's removal. Leaves the held versions in force.
Result<> StoreApproval(Database& database, std::string_view project,
                       const std::optional<std::string>& content);

Result<> HoldVersion(Database& database, std::string_view project, std::string_view content);
// Returns whether there were any.
Result<bool> ReleaseHeldVersions(Database& database, std::string_view project);

// Returns false if there was nothing to end.
Result<bool> RevokeApproval(Database& database, std::string_view project);

Result<std::vector<v1::Approval>> ListApprovals(Database& database);

// The reported remotes, without any that could not be stored on one line.
Strings RemotesOf(const v1::CompileRequest& request);
Strings StorableRemotes(const google::protobuf::RepeatedPtrField<std::string>& reported);

// A project without pins of its own has those of the nearest directory above it, where a session
// could have made it up. Nothing, if no session has run there either.
Result<std::optional<Strings>> ReadPinnedRemotes(Database& database, std::string_view project,
                                                 std::string_view suffix = {});
// Submodules are pinned under the project's name with this after it, which no directory has.
inline constexpr std::string_view kSubmodulePins = "//submodules";
// And all worktrees' remotes under their git directory's name with this.
inline constexpr std::string_view kRepositoryPins = "//repository";
// And here, those pins of a project that a session could have written before its first launch.
inline constexpr std::string_view kDoubtedPins = "//doubted";
Result<> PinRemotes(Database& database, std::string_view project, const Strings& urls);

// The remotes pinned for exactly this directory, and those that launches have seen there since.
Result<Strings> ReadSeenRemotes(Database& database, std::string_view project);
Result<> RecordSeenRemotes(Database& database, std::string_view project, const Strings& urls);
// Leaves the pins. Returns whether there were others.
Result<bool> ForgetSeenRemotes(Database& database, std::string_view project);

}  // namespace safehouse
