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

// Where a back end with no private /tmp keeps one session's files.
struct SessionFolder {
  static constexpr std::string_view kPrefix = "safehouse-session-";
  std::string path;
  std::string temporary = path + "/tmp";
  std::string info = path + "/info";
};

// The daemon's policy, tied to the file system as it is now: links resolved, the project's git
// directories and secrets found, Safehouse's own files locked. It cannot be edited; prepare.h makes
// it. `run`, `profile` and `why` all start from one of these.
class ResolvedPolicy {
 public:
  const v1::Policy& policy() const { return compiled_->policy(); }
  const Evaluator& evaluator() const { return *evaluator_; }
  const LaunchOptions& options() const { return options_; }
  const auto& warnings() const { return compiled_->warnings(); }
  const v1::CompileResponse& compiled() const { return *compiled_; }
  const Redirects& redirects() const { return redirects_; }
  const Environment& environment() const { return environment_; }
  std::string search_path() const {
    return environment_.contains("PATH") ? environment_.at("PATH") : "";
  }
  // The file to execute, or why there is none.
  const Result<std::string>& program() const { return program_; }
  // Existing paths that pattern rules name.
  const std::set<std::string>& matches() const { return matches_; }
  // True if part of a tree was not searched for secrets this time.
  bool search_was_cut_short() const { return search_was_cut_short_; }

  // What the session will find at `path`. These three remember the disk until ForgetProbes.
  const PathNode& Probe(const std::string& path) const;
  ResolvedPath Resolve(std::string_view path, LastLink last = LastLink::kFollow) const;
  const ResolvedPath& Followed(std::string_view path) const;
  // True if the folder that would hold `path` is missing, with no link on the way. That is so of
  // most rules, and quick to tell.
  bool LacksFolder(std::string_view path) const;
  // After creating or removing files.
  void ForgetProbes() const;

 private:
  friend class ResolutionDraft;
  ResolvedPolicy() = default;

  CompiledPolicy compiled_;
  std::unique_ptr<Evaluator> evaluator_;
  LaunchOptions options_;
  Redirects redirects_;
  Environment environment_;
  Result<std::string> program_;
  std::set<std::string> matches_;
  bool search_was_cut_short_ = false;

  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  mutable CachedHost host_;
  mutable std::unordered_map<std::string, ResolvedPath, TextHash, std::equal_to<>> followed_;
  mutable std::set<std::string> unsearchable_;
};

}  // namespace safehouse
