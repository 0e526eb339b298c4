#pragma once

#include "sandbox/resolve/resolved_policy.h"

namespace safehouse {

// A policy while the passes in prepare.cc work on it. Only this folder may name it.
class ResolutionDraft : public ResolvedPolicy {
 public:
  ResolutionDraft(LaunchOptions options, CompiledPolicy compiled);
  explicit ResolutionDraft(ResolvedPolicy&& earlier) : ResolvedPolicy(std::move(earlier)) {}
  ResolvedPolicy Finish() { return std::move(*this); }

  // Call Reindex after adding or removing rules through this.
  v1::Policy& mutable_policy() { return *compiled_->mutable_policy(); }
  void Reindex() { evaluator_ = std::make_unique<Evaluator>(policy()); }
  void Add(v1::FileRule rule);
  void Warn(std::string_view text, std::string_view fix = {});
  // Makes the links on the way to a granted path work inside.
  void KeepLinks(const ResolvedPath& resolved);

  Strings& mutable_command() { return options_.command; }
  Redirects& mutable_redirects() { return redirects_; }
  Environment& mutable_environment() { return environment_; }
  std::set<std::string>& mutable_matches() { return matches_; }
  void set_program(Result<std::string> program) { program_ = std::move(program); }
  void set_search_was_cut_short() { search_was_cut_short_ = true; }
  // Folders that a probe or a search could not look into.
  std::set<std::string>& unsearchable() { return unsearchable_; }
};

}  // namespace safehouse
