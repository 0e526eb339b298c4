#include "client/launch/anchored_policy.h"

namespace safehouse {

AnchoredPolicy::AnchoredPolicy(LaunchOptions launch_options, v1::CompileResponse compiled)
    : options(std::move(launch_options)),
      warnings(compiled.warnings().begin(), compiled.warnings().end()),
      policy_(std::make_unique<v1::Policy>(std::move(*compiled.mutable_policy()))) {}

const Evaluator& AnchoredPolicy::evaluator() const {
  if (!evaluator_) evaluator_ = std::make_unique<Evaluator>(*policy_);
  return *evaluator_;
}

v1::Policy& AnchoredPolicy::Edit() {
  evaluator_.reset();
  return *policy_;
}

void AnchoredPolicy::Add(v1::FileRule rule) {
  if (evaluator_) evaluator_->Add(rule);
  *policy_->add_files() = std::move(rule);
}

void AnchoredPolicy::Warn(std::string_view text, std::string_view fix) {
  for (const v1::Notice& earlier : warnings) {
    if (earlier.text() == text) return;
  }
  v1::Notice& notice = warnings.emplace_back();
  notice.set_text(std::string(text));
  notice.set_fix(std::string(fix));
}

const PathNode& AnchoredPolicy::Probe(const std::string& path) {
  const PathNode& node = redirects.empty() ? host_(path) : host_(HostPath(redirects, path));
  if (node.hidden) unsearchable.emplace(ParentOf(path));
  return node;
}

ResolvedPath AnchoredPolicy::Resolve(std::string_view path, LastLink last) {
  return ResolvePath(
      path, [this](const std::string& name) { return Probe(name); }, last);
}

void AnchoredPolicy::KeepLinks(const ResolvedPath& resolved) {
  for (const ResolvedPath::Hop& hop : resolved.links) {
    const auto& known = policy_->links();
    if (std::any_of(known.begin(), known.end(),
                    [&](const v1::Link& link) { return link.path() == hop.path; })) {
      continue;
    }
    v1::Link& link = *policy_->add_links();
    link.set_path(hop.path);
    link.set_target(hop.target);
  }
}

}  // namespace safehouse
