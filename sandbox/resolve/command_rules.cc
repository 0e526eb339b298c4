#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "sandbox/resolve/command_lookup.h"
#include "sandbox/resolve/launch_history.h"
#include "sandbox/resolve/link_rules.h"
#include "sandbox/resolve/listed_programs.h"
#include "sandbox/resolve/passes.h"
#include "sandbox/resolve/temporary_rules.h"

namespace safehouse {
namespace {

std::string Absolute(const std::string& program) {
  return program.starts_with('/') ? program : JoinPath(RealPath(".").value_or("/"), program);
}

void GrantProgram(ResolutionDraft& draft, const std::string& program, int depth) {
  const ResolvedPath resolved = draft.Resolve(Absolute(program));
  if (resolved.type != S_IFREG || MayBePlanted(draft, resolved)) return;
  draft.KeepLinks(resolved);
  // What a session could have written is no evidence of what else to open.
  if (GrantsOnHost(draft.evaluator(), v1::ACCESS_WRITE, resolved.path)) return;
  for (const std::string& part : InstallationOf(resolved.path, draft.policy().home())) {
    if (GrantsOnHost(draft.evaluator(), v1::ACCESS_READ, part)) continue;
    // The first layer, so that this reopens no deny.
    draft.Add(MakeRule(v1::FileRule::ALLOW, kGrantRead, part, layer::kBase,
                       MakeOrigin("builtin:command", "Where the command is installed")));
  }
  if (depth == kMaxInterpreterDepth ||
      SessionMayHaveWritten(draft.options().locations.state_directory, resolved.path)) {
    return;
  }
  for (const std::string& interpreter : InterpretersOf(resolved.path, draft.search_path())) {
    GrantProgram(draft, interpreter, depth + 1);
  }
}

void AddModuleArguments(const v1::Policy& policy, Strings& command) {
  for (const v1::Module& module : policy.modules()) {
    if (module.arguments().empty()) continue;
    const auto after_program = static_cast<ptrdiff_t>(IndexOfProgram(command)) + 1;
    command.insert(command.begin() + after_program, module.arguments().begin(),
                   module.arguments().end());
  }
}

}  // namespace

void ResolveCommand(ResolutionDraft& draft) {
  if (!draft.options().command.empty()) {
    AddModuleArguments(draft.policy(), draft.mutable_command());
    draft.set_program(
        LookUpCommand(draft.options().command[0], draft.search_path(), draft.redirects()));
    if (draft.program()) GrantProgram(draft, *draft.program(), 0);
  }
  const ProgramSearch search{
      draft.search_path(), [&](const std::string& path) { return draft.Resolve(Absolute(path)); }};
  const std::string own = draft.options().command.empty() ? "" : draft.program().value_or("");
  v1::Policy& policy = draft.mutable_policy();
  if (policy.has_commands()) ListPrograms(search, own, *policy.mutable_commands());
  if (policy.trial().has_commands())
    ListPrograms(search, own, *policy.mutable_trial()->mutable_commands());
}

}  // namespace safehouse
