#include "sandbox/resolve/command_rules.h"

#include "lib/policy/layers.h"
#include "lib/policy/rules.h"
#include "sandbox/resolve/command_lookup.h"
#include "sandbox/resolve/launch_history.h"
#include "sandbox/resolve/link_rules.h"
#include "sandbox/resolve/temporary_rules.h"

namespace safehouse {
namespace {

constexpr int kMaxInterpreterDepth = 4;  // the kernel's own limit

std::string Absolute(const std::string& program) {
  return program.starts_with('/') ? program : JoinPath(RealPath(".").value_or("/"), program);
}

void GrantProgram(ResolvedPolicy& resolution, const std::string& program, int depth) {
  const ResolvedPath resolved = resolution.Resolve(Absolute(program));
  if (resolved.type != S_IFREG || MayBePlanted(resolution, resolved)) return;
  resolution.KeepLinks(resolved);
  // What a session could have written is no evidence of what else to open.
  if (GrantsOnHost(resolution.evaluator(), v1::ACCESS_WRITE, resolved.path)) return;
  for (const std::string& part : InstallationOf(resolved.path, resolution.policy().home())) {
    if (GrantsOnHost(resolution.evaluator(), v1::ACCESS_READ, part)) continue;
    // The first layer, so that this reopens no deny.
    resolution.Add(MakeRule(v1::FileRule::ALLOW, kGrantRead, part, layer::kBase,
                            MakeOrigin("builtin:command", "Where the command is installed")));
  }
  if (depth == kMaxInterpreterDepth ||
      SessionMayHaveWritten(resolution.options.locations.state_directory, resolved.path)) {
    return;
  }
  for (const std::string& interpreter :
       InterpretersOf(resolved.path, resolution.environment["PATH"])) {
    GrantProgram(resolution, interpreter, depth + 1);
  }
}

void ListProgram(ResolvedPolicy& resolution, const std::string& program, int depth,
                 Strings& listed) {
  const ResolvedPath resolved = resolution.Resolve(Absolute(program));
  if (resolved.type == 0 || Contains(listed, resolved.path)) return;
  listed.push_back(resolved.path);
  // Git and GCC do their work through programs of their own.
  const std::string_view name = BaseName(program);
  const bool is_compiler = Contains(Split("cc c++ gcc g++", ' '), name);
  if (name == "git" || is_compiler) {
    for (const char* folder : {"lib/", "libexec/"}) {
      const std::string helpers = Cat(folder, is_compiler ? "gcc" : "git-core");
      ListProgram(resolution, JoinPath(ParentOf(ParentOf(resolved.path)), helpers), depth, listed);
    }
  }
  if (resolved.type != S_IFREG || depth == kMaxInterpreterDepth) return;
  for (const std::string& interpreter :
       InterpretersOf(resolved.path, resolution.environment["PATH"])) {
    ListProgram(resolution, interpreter, depth + 1, listed);
  }
}

void ListCommands(ResolvedPolicy& resolution) {
  Strings listed;
  // The kernel executes the dynamic loader on each program's behalf.
  for (const char* loader : {"/lib64/ld-linux-x86-64.so.2", "/lib/ld-linux-aarch64.so.1",
                             "/lib/ld-musl-x86_64.so.1", "/lib/ld-musl-aarch64.so.1"}) {
    ListProgram(resolution, loader, 0, listed);
  }
  if (resolution.program && !resolution.options.command.empty()) {
    ListProgram(resolution, *resolution.program, 0, listed);
  }
  const std::string search_path = resolution.environment["PATH"];
  for (const std::string& name : resolution.policy().commands().allow()) {
    if (name.starts_with('/')) ListProgram(resolution, name, 0, listed);
    for (const std::string_view directory : Split(search_path, ':')) {
      if (const auto found = FindProgram(name, directory))
        ListProgram(resolution, *found, 0, listed);
    }
  }
  resolution.Amend().mutable_commands()->mutable_programs()->Assign(listed.begin(), listed.end());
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

void ResolveCommand(ResolvedPolicy& resolution) {
  if (!resolution.options.command.empty()) {
    AddModuleArguments(resolution.policy(), resolution.options.command);
    resolution.program = LookUpCommand(resolution.options.command[0],
                                       resolution.environment["PATH"], resolution.redirects);
    if (resolution.program) GrantProgram(resolution, *resolution.program, 0);
  }
  if (resolution.policy().has_commands()) ListCommands(resolution);
}

}  // namespace safehouse
