#include "sandbox/resolve/resolution_draft.h"

namespace safehouse {

ResolutionDraft::ResolutionDraft(LaunchOptions options, CompiledPolicy compiled) {
  options_ = std::move(options);
  compiled_ = std::move(compiled);
  mutable_policy().set_exact(options_.exact);
  Reindex();
}

void ResolutionDraft::Add(v1::FileRule rule) {
  // The arena takes it over as it is, where an assignment would copy it.
  mutable_policy().mutable_files()->AddAllocated(new v1::FileRule(std::move(rule)));
  evaluator_->CatchUp();
}

void ResolutionDraft::Warn(std::string_view text, std::string_view fix) {
  for (const v1::Notice& earlier : warnings()) {
    if (earlier.text() == text) return;
  }
  v1::Notice& notice = *compiled_->add_warnings();
  notice.set_text(std::string(text));
  notice.set_fix(std::string(fix));
}

void ResolutionDraft::KeepLinks(const ResolvedPath& resolved) {
  for (const ResolvedPath::Hop& hop : resolved.links) {
    const auto is_it = [&](const v1::Link& link) { return link.path() == hop.path; };
    if (std::any_of(policy().links().begin(), policy().links().end(), is_it)) continue;
    v1::Link& link = *mutable_policy().add_links();
    link.set_path(hop.path);
    link.set_target(hop.target);
  }
}

}  // namespace safehouse
