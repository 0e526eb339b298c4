#include "cli/setup/mends.h"

#include "cli/policy/policy_draft.h"
#include "cli/setup/tool_trials.h"
#include "lib/base/file_edits.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/policy/policy_entry.h"
#include "safehouse/v1/audit.pb.h"
#include "sandbox/resolve/prepare.h"

namespace safehouse {
namespace {

Mend FeatureMend(const PolicyDraft::Proposal& proposal, const v1::ListPoliciesResponse& catalogue) {
  Mend mend{"", "enable", proposal.feature, proposal.cost};
  if (proposal.sensitive) mend.risk = "it opens a secret, or code that runs outside the sandbox";
  for (const v1::PolicySummary& module : catalogue.policies()) {
    if (module.name() == mend.value && !module.leaves_sandbox().empty()) {
      mend.risk = "it amounts to leaving the sandbox";
    }
  }
  return mend;
}

std::string CommentOn(const Mend& mend) {
  return Printable(
      Cat("  # for ", Join(mend.trials, ", "), mend.cost.empty() ? "" : ". Cost: ", mend.cost));
}

Result<std::string> AskToInsert(const std::string& text, const Mend& mend, DaemonClient& daemon,
                                const std::string& written_to = {}) {
  v1::SaveGrantRequest edit;
  edit.set_path(written_to.empty() ? std::string(kUserPolicyName) : written_to);
  edit.set_content(text);
  edit.set_table(mend.table);
  edit.set_key(mend.key);
  edit.set_entry(mend.value);
  if (!written_to.empty()) edit.set_written(v1::SaveGrantRequest::WRITTEN_TO_USER);
  return TRY(daemon.Call<v1::SaveGrantResponse>("safehouse.v1.Grants/Save", edit)).content();
}

// The daemon edits only lists. SaveMends has the result compiled before it is written.
std::string WithSetting(std::string text, const Mend& mend, std::string_view newline) {
  const std::string line = Cat(mend.key, " = ", mend.value, CommentOn(mend), newline);
  const std::string header = Cat("[", mend.table, "]");
  if (!text.empty() && !text.ends_with('\n')) text += newline;
  for (const std::string_view existing : SplitLines(text)) {
    const auto at = static_cast<size_t>(existing.data() - text.data());
    if (Trim(existing).starts_with(header)) return text.insert(text.find('\n', at) + 1, line);
    if (Trim(existing).starts_with(mend.table + "."))
      return text.insert(at, mend.table + "." + line);
  }
  return Cat(text, text.empty() ? "" : newline, header, newline, line);
}

Result<std::string> WithMend(const std::string& text, const Mend& mend, DaemonClient& daemon) {
  const std::string_view newline = text.find("\r\n") == std::string::npos ? "\n" : "\r\n";
  if (mend.table == "run") return WithSetting(text, mend, newline);
  std::string edited = TRY(AskToInsert(text, mend, daemon));
  const std::string quoted = TomlString(mend.value);
  const auto same = static_cast<size_t>(std::ranges::mismatch(text, edited).in1 - text.begin());
  // The line of the first difference may begin as the new entry does.
  const size_t line = same == 0 ? 0 : edited.rfind('\n', same - 1) + 1;
  const size_t at = edited.find(quoted, line);
  if (edited == text || at == std::string::npos) return edited;
  if (at > 0 && edited.compare(at - 1, quoted.size() + 2, Cat("[", quoted, "]")) == 0) {
    return edited.replace(at, quoted.size(),
                          Cat(newline, "  ", quoted, ",", CommentOn(mend), newline));
  }
  return edited.insert(std::min(edited.find_first_of("\r\n", at), edited.size()), CommentOn(mend));
}

}  // namespace

Mend RepositoryMend() {
  return {"run", "repo", "true", "a session that starts inside a repository can write all of it"};
}

Mends MendsFor(const v1::Policy& policy, v1::DenialBatch denials,
               const v1::ListPoliciesResponse& catalogue) {
  for (v1::FoldedDenial& folded : *denials.mutable_denials()) {
    v1::Denial& denial = *folded.mutable_denial();
    if (BaseName(denial.target()) == kProbeName) denial.set_target(Cat(ParentOf(denial.target())));
  }
  const PolicyDraft draft = DraftPolicy(policy, denials);
  Mends mends;
  for (const auto& proposal : draft.features) mends.push_back(FeatureMend(proposal, catalogue));
  for (const std::string& entry : draft.read) mends.push_back({"files", "read", entry});
  for (const std::string& entry : draft.write) {
    mends.push_back({"files", "write", entry, "sessions can change what it uses outside"});
  }
  for (const std::string& entry : draft.hosts) mends.push_back({"network", "allow", entry});
  for (const std::string& entry : draft.sockets) {
    mends.push_back(
        {"network", "sockets", entry, "", "what listens there runs outside the sandbox"});
  }
  // In the user's policy, such an entry would stand for a path in every project.
  std::erase_if(mends, [](const Mend& mend) { return mend.value.starts_with('.'); });
  return mends;
}

Result<std::string> WithMends(std::string text, const Mends& mends, DaemonClient& daemon) {
  for (const Mend& mend : mends) text = TRY(WithMend(text, mend, daemon));
  return text;
}

Result<> SaveMends(const Mends& mends, LaunchOptions options, DaemonClient& daemon) {
  const std::string path = JoinPath(options.locations.config_directory, kUserPolicyName);
  const std::string file = ResolvePath(path).path;  // it may be a link into the user's dotfiles
  const UniqueFd lock = TRY(LockDirectory(ParentOf(file)));
  const std::string before = TRY(ReadFileIfPresent(file)).value_or("");
  const std::string after = TRY(WithMends(before, mends, daemon));
  options.request.mutable_user_policy()->set_path(path);
  options.request.mutable_user_policy()->set_content(after);
  TRY(PreparePolicy(std::move(options)));
  struct stat status {};
  TRY(WriteFileAtomically(file, after,
                          stat(file.c_str(), &status) == 0 ? status.st_mode & 0777 : 0644));
  for (const Mend& mend : mends) {
    if (mend.table != "run") TRY(AskToInsert(before, mend, daemon, path));  // for the audit log
  }
  return {};
}

}  // namespace safehouse
