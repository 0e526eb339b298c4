#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "lib/base/path_resolution.h"
#include "lib/ipc/on_arena.h"
#include "lib/policy/evaluator.h"
#include "sandbox/resolve/options/options.h"
#include "sandbox/resolve/redirects.h"

namespace safehouse {

using CompiledPolicy = OnArena<v1::CompileResponse>;

// The daemon's policy, tied to the file system as it is now: links resolved, the project's git
// directories and secrets found, Safehouse's own files locked. `run`, `profile` and `why` all
// start from one of these.
class ResolvedPolicy {
 public:
  // Takes the daemon's policy and warnings.
  ResolvedPolicy(LaunchOptions launch_options, CompiledPolicy compiled);

  const v1::Policy& policy() const { return *policy_; }
  const Evaluator& evaluator() const;

  // For removing rules or changing their paths. The evaluator is rebuilt when it is next wanted.
  v1::Policy& Edit();
  // For any other change.
  v1::Policy& Amend() { return *policy_; }
  void Add(v1::FileRule rule);
  void Warn(std::string_view text, std::string_view fix = {});

  // What the session will find at `path`.
  const PathNode& Probe(const std::string& path);
  ResolvedPath Resolve(std::string_view path, LastLink last = LastLink::kFollow);
  // As Resolve, remembered until ForgetProbes.
  const ResolvedPath& Followed(std::string_view path);
  // True if the folder that would hold `path` is missing, with no link on the way. That is so of
  // most rules, and quick to tell.
  bool LacksFolder(std::string_view path);
  // After creating or removing files.
  void ForgetProbes();

  // Makes the links on the way to a granted path work inside.
  void KeepLinks(const ResolvedPath& resolved);

  LaunchOptions options;
  std::vector<v1::Notice> warnings;
  Redirects redirects;
  Environment environment;
  // The file to execute, or why there is none.
  Result<std::string> program;
  // Existing paths that pattern rules name.
  Strings matches;
  // Closed files in the project, which git inside should leave alone.
  Strings closed_in_project;
  // Folders whose permissions kept us from looking inside.
  std::set<std::string> unsearchable;
  bool search_was_cut_short = false;

 private:
  CompiledPolicy compiled_;
  v1::Policy* policy_;  // in `compiled_`
  mutable std::unique_ptr<Evaluator> evaluator_;
  CachedHost host_;
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  std::unordered_map<std::string, ResolvedPath, TextHash, std::equal_to<>> followed_;
};

}  // namespace safehouse
