#include "sandbox/resolve/listed_programs.h"

#include <sys/stat.h>

#include "lib/base/paths.h"
#include "lib/base/process.h"
#include "sandbox/resolve/command_lookup.h"

namespace safehouse {
namespace {

void ListProgram(const ProgramSearch& search, const std::string& program, int depth,
                 Strings& listed) {
  const ResolvedPath resolved = search.resolve(program);
  if (resolved.type == 0 || Contains(listed, resolved.path)) return;
  listed.push_back(resolved.path);
  // Git and GCC do their work through programs of their own.
  const std::string_view name = BaseName(program);
  const bool is_compiler = Contains(Split("cc c++ gcc g++", ' '), name);
  if (name == "git" || is_compiler) {
    for (const char* folder : {"lib/", "libexec/"}) {
      const std::string helpers = Cat(folder, is_compiler ? "gcc" : "git-core");
      ListProgram(search, JoinPath(ParentOf(ParentOf(resolved.path)), helpers), depth, listed);
    }
  }
  if (resolved.type != S_IFREG || depth == kMaxInterpreterDepth) return;
  for (const std::string& interpreter : InterpretersOf(resolved.path, search.search_path)) {
    ListProgram(search, interpreter, depth + 1, listed);
  }
}

}  // namespace

void ListPrograms(const ProgramSearch& search, const std::string& own,
                  v1::CommandPolicy& commands) {
  Strings listed;
  // The kernel executes the dynamic loader on each program's behalf.
  for (const char* loader : {"/lib64/ld-linux-x86-64.so.2", "/lib/ld-linux-aarch64.so.1",
                             "/lib/ld-musl-x86_64.so.1", "/lib/ld-musl-aarch64.so.1"}) {
    ListProgram(search, loader, 0, listed);
  }
  if (!own.empty()) ListProgram(search, own, 0, listed);
  for (const std::string& name : commands.allow()) {
    if (name.starts_with('/')) ListProgram(search, name, 0, listed);
    for (const std::string_view directory : Split(search.search_path, ':')) {
      if (const auto found = FindProgram(name, directory)) ListProgram(search, *found, 0, listed);
    }
  }
  commands.mutable_programs()->Assign(listed.begin(), listed.end());
}

}  // namespace safehouse
