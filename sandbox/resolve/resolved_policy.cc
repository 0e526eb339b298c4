#include "sandbox/resolve/resolved_policy.h"

namespace safehouse {

ResolvedPolicy::ResolvedPolicy(LaunchOptions launch_options, CompiledPolicy compiled)
    : options(std::move(launch_options)),
      warnings(compiled->warnings().begin(), compiled->warnings().end()),
      compiled_(std::move(compiled)),
      policy_(compiled_->mutable_policy()) {}

const Evaluator& ResolvedPolicy::evaluator() const {
  if (!evaluator_) evaluator_ = std::make_unique<Evaluator>(*policy_);
  evaluator_->CatchUp();
  return *evaluator_;
}

v1::Policy& ResolvedPolicy::Edit() {
  evaluator_.reset();
  return *policy_;
}

void ResolvedPolicy::Add(v1::FileRule rule) {
  // The arena takes it over as it is, where an assignment would copy it.
  policy_->mutable_files()->AddAllocated(new v1::FileRule(std::move(rule)));
  if (evaluator_) evaluator_->CatchUp();
}

void ResolvedPolicy::Warn(std::string_view text, std::string_view fix) {
  for (const v1::Notice& earlier : warnings) {
    if (earlier.text() == text) return;
  }
  v1::Notice& notice = warnings.emplace_back();
  notice.set_text(std::string(text));
  notice.set_fix(std::string(fix));
}

const PathNode& ResolvedPolicy::Probe(const std::string& path) {
  const PathNode& node = redirects.empty() ? host_(path) : host_(HostPath(redirects, path));
  if (node.hidden) unsearchable.emplace(ParentOf(path));
  return node;
}

// Hundreds of rules share a few folders, and several steps ask about each rule.
const ResolvedPath& ResolvedPolicy::Followed(std::string_view path) {
  auto known = followed_.find(path);
  if (known == followed_.end()) known = followed_.emplace(path, Resolve(path)).first;
  return known->second;
}

bool ResolvedPolicy::LacksFolder(std::string_view path) {
  const ResolvedPath& folder = Followed(ParentOf(path));
  return folder.type == 0 && folder.links.empty();
}

ResolvedPath ResolvedPolicy::Resolve(std::string_view path, LastLink last) {
  const PathProbe probe = [this](const std::string& name) { return Probe(name); };
  const std::string_view parent = ParentOf(path);
  if (parent == "/" || path.ends_with('/')) return ResolvePath(path, probe, last);
  const ResolvedPath& folder = Followed(parent);
  if (folder.type != S_IFDIR)
    return {JoinPath(folder.path, BaseName(path)), 0, false, folder.links};
  ResolvedPath resolved = ResolvePath(BaseName(path), probe, last, folder.path);
  resolved.links.insert(resolved.links.begin(), folder.links.begin(), folder.links.end());
  return resolved;
}

void ResolvedPolicy::ForgetProbes() {
  host_.Forget();
  followed_.clear();
}

void ResolvedPolicy::KeepLinks(const ResolvedPath& resolved) {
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
