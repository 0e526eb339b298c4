#include "lib/compiler/project_versions.h"

#include "lib/base/paths.h"
#include "lib/ipc/locations.h"
#include "lib/policy/layers.h"

namespace safehouse {
namespace {

using Identities = std::set<std::string>;

struct Version {
  const PolicyFile* file;
  std::string_view label;
  bool approved;
};

bool Narrows(const Statement& statement) { return !Widens(statement) && !IsExpectation(statement); }

Result<std::vector<Version>> ReadHistory(const std::string& path, const ProjectHistory& history,
                                         Plan& plan) {
  std::vector<Version> versions;
  const auto add = [&](const std::string& content, std::string_view label, bool approved) {
    return plan.Read(path, content)
        .map([&](const PolicyFile* file) {
          versions.push_back({file, label, approved});
        })
        .map_error([&](const Error& error) {
          return Error{Cat("the stored ", label, " version cannot be used: ", error.cause),
                       "safehouse policy revoke, then safehouse policy approve"};
        });
  };
  if (history.approved) TRY(add(*history.approved, "approved", true));
  for (const std::string& content : history.held) TRY(add(content, "earlier", false));
  return versions;
}

bool ChoosesAllowlist(const Section& section) {
  return std::ranges::any_of(section.statements, [](const Statement* s) {
    return s->key() == Key::kNetworkMode && s->value == "allowlist";
  });
}

v1::Notice WaitingNotice(const v1::CompileRequest& request, const ProjectHistory& history,
                         bool loses_rules) {
  const std::string_view change = request.has_project_policy() ? "has changed" : "was deleted";
  std::string text = "asks for access that you have not approved; only what it restricts applies";
  if (history.approved) {
    text = Cat(change, " since you approved it; the approved version stays in force");
  } else if (loses_rules) {
    text = Cat(change, "; the restrictions that it had stay in force until you approve that");
  }
  return MakeNotice(Cat(kProjectPolicyName, " ", text, " (review: safehouse policy approve)"), "");
}

}  // namespace

bool Widens(const Statement& statement) {
  if (statement.key() == Key::kNetworkMode) return statement.value == "open";
  if (statement.key() == Key::kRedactMode) return statement.value == "view";
  if (statement.key() == Key::kRunRepo || statement.key() == Key::kAskEnabled) {
    return statement.value == "true";
  }
  if (statement.key() == Key::kRunCopy || statement.key() == Key::kUndoEnabled) {
    return statement.value == "false";
  }
  return !statement.info->narrows;
}

std::string IdentityOf(const Statement& statement) {
  const EntryOptions& options = statement.options;
  return Cat(statement.info->name, '\n', static_cast<int>(statement.platform), '\n',
             statement.value, '\n', statement.detail, '\n', Join(statement.items, "\t"), '\n',
             options.unless, '\n', Join(options.except, "\t"), '\n', options.itself,
             options.if_secret, options.may_be_private);
}

Identities IdentitiesIn(const PolicyFile& file) {
  Identities identities;
  for (const Statement& statement : file.statements) identities.insert(IdentityOf(statement));
  return identities;
}

bool IsExpectation(const Statement& statement) {
  return statement.key() == Key::kExpectAllowed || statement.key() == Key::kExpectDenied;
}

Result<> PlanProject(const v1::CompileRequest& request, const ProjectHistory& history, Plan& plan) {
  if (!request.has_project_policy() && !history.approved && history.held.empty()) return {};
  const std::string path = request.has_project_policy()
                               ? request.project_policy().path()
                               : JoinPath(request.workdir(), kProjectPolicyName);
  const std::string& content = request.project_policy().content();
  const PolicyFile& current = *TRY(plan.Read(path, content));
  if (history.held.empty() && history.approved == content) {
    plan.sections.push_back(MakeSection(current, layer::kProject, request.platform()));
    return {};
  }
  std::vector<Version> versions = TRY(ReadHistory(path, history, plan));
  versions.push_back({&current, "", false});

  const Identities wanted = IdentitiesIn(current);
  Identities in_force;
  bool loses_rules = false;
  for (const Version& version : versions) {
    Section section = MakeSection(*version.file, layer::kProject, request.platform());
    section.unapproved = !version.approved;
    if (version.file != &current) section.source += Cat(" (", version.label, " version)");
    const bool brings_hosts =
        ChoosesAllowlist(section) && std::ranges::none_of(plan.sections, ChoosesAllowlist);
    std::erase_if(section.statements, [&](const Statement* statement) {
      const bool applies = version.approved || !Widens(*statement) ||
                           (brings_hosts && statement->key() == Key::kAllowHost);
      if (!applies || IsExpectation(*statement)) return true;
      std::string identity = IdentityOf(*statement);
      loses_rules = loses_rules || !wanted.contains(identity);
      return !in_force.insert(std::move(identity)).second;
    });
    plan.sections.push_back(std::move(section));
  }
  const bool waits = std::ranges::any_of(current.statements, [&](const Statement& statement) {
    return statement.AppliesTo(request.platform()) && Widens(statement) &&
           !in_force.contains(IdentityOf(statement));
  });
  v1::Notice notice = WaitingNotice(request, history, loses_rules);
  if (waits || loses_rules) {
    plan.warnings.push_back(std::move(notice));
  } else {
    plan.hosts_wait = std::move(notice);
  }
  return {};
}

Result<bool> AddsRestrictions(const v1::SourceFile& file, const ProjectHistory& history) {
  if (history.approved == file.content() || Contains(history.held, file.content())) return false;
  Plan reader;
  Identities known;
  for (const Version& version : TRY(ReadHistory(file.path(), history, reader))) {
    known.merge(IdentitiesIn(*version.file));
  }
  const auto& statements = TRY(reader.Read(file.path(), file.content()))->statements;
  return std::ranges::any_of(statements, [&](const Statement& statement) {
    return Narrows(statement) && !known.contains(IdentityOf(statement));
  });
}

}  // namespace safehouse
