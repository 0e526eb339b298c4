#include "daemon/approvals/approvals.h"

#include "daemon/audit/chain.h"
#include "lib/base/clock.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/base/sha256.h"
#include "lib/ipc/locations.h"

namespace safehouse {
namespace {

Result<> AppendApprovalStep(Database& database, std::string_view project, bool revoked,
                            const std::optional<std::string>& content) {
  TRY(database.Execute(
      "INSERT INTO approvals (project, time, revoked, content) VALUES (?, ?, ?, ?)",
      {project, NowMicros(), int64_t{revoked},
       content ? SqlValue(Blob{*content}) : SqlValue(nullptr)}));
  return AppendAuditNote(database, {revoked ? "policy.revoke" : "policy.approve",
                                    JoinPath(project, kProjectPolicyName),
                                    content ? Cat("sha256 ", Sha256Hex(*content)) : ""});
}

}  // namespace

Result<ProjectHistory> ReadProjectHistory(Database& database, std::string_view project) {
  const auto approved = TRY(database.QueryBytes(
      "SELECT content FROM approvals WHERE project = ? ORDER BY id DESC LIMIT 1", {project}));
  const Strings held = TRY(database.QueryColumn(
      "SELECT content FROM held_policies WHERE project = ? ORDER BY id", {project}));
  return ProjectHistory{approved, held};
}

Result<> StoreApproval(Database& database, std::string_view project,
                       const std::optional<std::string>& content) {
  return AppendApprovalStep(database, project, false, content);
}

Result<> HoldVersion(Database& database, std::string_view project, std::string_view content) {
  return database.Execute("INSERT INTO held_policies (project, content) VALUES (?, ?)",
                          {project, Blob{content}});
}

Result<bool> ReleaseHeldVersions(Database& database, std::string_view project) {
  TRY(database.Execute("DELETE FROM held_policies WHERE project = ?", {project}));
  return database.RowsChanged() > 0;
}

Result<bool> RevokeApproval(Database& database, std::string_view project) {
  const ProjectHistory history = TRY(ReadProjectHistory(database, project));
  if (!history.approved && history.held.empty()) return false;
  TRY(ReleaseHeldVersions(database, project));
  TRY(AppendApprovalStep(database, project, true, std::nullopt));
  return true;
}

Result<std::vector<v1::Approval>> ListApprovals(Database& database) {
  std::vector<v1::Approval> approvals;
  TRY(database.ForEach("SELECT project, time, revoked, content FROM approvals ORDER BY project, id",
                       {}, [&](const SqlRow& row) {
                         if (approvals.empty() || approvals.back().project() != row.Bytes(0)) {
                           approvals.emplace_back().set_project(std::string(row.Bytes(0)));
                         }
                         v1::Approval::Step& step = *approvals.back().add_history();
                         step.set_time_micros(row.Integer(1));
                         step.set_revoked(row.Integer(2) != 0);
                         if (!row.IsNull(3)) step.set_sha256(Sha256Hex(row.Bytes(3)));
                       }));
  return approvals;
}

Result<std::optional<Strings>> ReadPinnedRemotes(Database& database, std::string_view project,
                                                 std::string_view suffix) {
  for (std::string_view directory = project;; directory = ParentOf(directory)) {
    const std::string key = Cat(directory, suffix);
    const auto urls = TRY(database.QueryBytes("SELECT urls FROM pinned_remotes WHERE project = ?",
                                              {std::string_view(key)}));
    if (urls) return SplitList(*urls, '\n');
    if (directory == "/") return std::nullopt;
  }
}

Result<> PinRemotes(Database& database, std::string_view project, const Strings& urls) {
  const std::string lines = Join(urls, "\n");
  return database.Execute("INSERT OR REPLACE INTO pinned_remotes VALUES (?, ?)", {project, lines});
}

Result<Strings> ReadSeenRemotes(Database& database, std::string_view project) {
  const Strings rows =
      TRY(database.QueryColumn("SELECT urls FROM pinned_remotes WHERE project = ?1 "
                               "UNION ALL SELECT url FROM seen_remotes WHERE project = ?1",
                               {project}));
  return SplitList(Join(rows, "\n"), '\n');
}

Result<> RecordSeenRemotes(Database& database, std::string_view project, const Strings& urls) {
  const Strings known = TRY(ReadSeenRemotes(database, project));
  for (const std::string& url : urls) {
    if (Contains(known, url)) continue;
    TRY(database.Execute("INSERT OR IGNORE INTO seen_remotes VALUES (?, ?)", {project, url}));
  }
  return {};
}

Result<bool> ForgetSeenRemotes(Database& database, std::string_view project) {
  TRY(database.Execute("DELETE FROM seen_remotes WHERE project = ?", {project}));
  return database.RowsChanged() > 0;
}

Strings StorableRemotes(const google::protobuf::RepeatedPtrField<std::string>& reported) {
  Strings urls;
  for (const std::string& url : reported) {
    if (!url.empty() && Trim(url) == url && !HasControlCharacter(url) && !Contains(urls, url)) {
      urls.push_back(url);
    }
  }
  return urls;
}

Strings RemotesOf(const v1::CompileRequest& request) {
  return StorableRemotes(request.remote_urls());
}

}  // namespace safehouse
