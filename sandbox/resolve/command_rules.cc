#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "sandbox/resolve/command_lookup.h"
#include "sandbox/resolve/launch_history.h"
#include "sandbox/resolve/link_rules.h"
#include "sandbox/resolve/passes.h"
#include "sandbox/resolve/temporary_rules.h"

namespace safehouse {
namespace {

constexpr int kMaxInterpreterDepth = 4;  // the kernel's own limit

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

void ListProgram(ResolutionDraft& draft, const std::string& program, int depth, Strings& listed) {
  const ResolvedPath resolved = draft.Resolve(Absolute(program));
  if (resolved.type == 0 || Contains(listed, resolved.path)) return;
  listed.push_back(resolved.path);
  // Git and GCC do their work through programs of their own.
  const std::string_view name = BaseName(program);
  const bool is_compiler = Contains(Split("cc c++ gcc g++", ' '), name);
  if (name == "git" || is_compiler) {
    for (const char* folder : {"lib/", "libexec/"}) {
      const std::string helpers = Cat(folder, is_compiler ? "gcc" : "git-core");
      ListProgram(draft, JoinPath(ParentOf(ParentOf(resolved.path)), helpers), depth, listed);
    }
  }
  if (resolved.type != S_IFREG || depth == kMaxInterpreterDepth) return;
  for (const std::string& interpreter : InterpretersOf(resolved.path, draft.search_path())) {
    ListProgram(draft, interpreter, depth + 1, listed);
  }
}

void ListCommands(ResolutionDraft& draft) {
  Strings listed;
  // The kernel executes the dynamic loader on each program's behalf.
  for (const char* loader : {"/lib64/ld-linux-x86-64.so.2", "/lib/ld-linux-aarch64.so.1",
                             "/lib/ld-musl-x86_64.so.1", "/lib/ld-musl-aarch64.so.1"}) {
    ListProgram(draft, loader, 0, listed);
  }
  if (draft.program() && !draft.options().command.empty()) {
    ListProgram(draft, *draft.program(), 0, listed);
  }
  const std::string search_path = draft.search_path();
  for (const std::string& name : draft.policy().commands().allow()) {
    if (name.starts_with('/')) ListProgram(draft, name, 0, listed);
    for (const std::string_view directory : Split(search_path, ':')) {
      if (const auto found = FindProgram(name, directory)) ListProgram(draft, *found, 0, listed);
    }
  }
  draft.mutable_policy().mutable_commands()->mutable_programs()->Assign(listed.begin(),
                                                                        listed.end());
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
  if (draft.policy().has_commands()) ListCommands(draft);
}

}  // namespace safehouse
