#include "lib/compiler/offers.h"

#include "lib/base/paths.h"
#include "lib/compiler/file_rules.h"

namespace safehouse {
namespace {

// It gives up much at once, and each part of it is a feature of its own.
constexpr std::string_view kBundleOfFeatures = "agent-safehouse";

// As small as it can be, since every launch carries it.
std::string GrantsOf(const BuiltInModule& module, const v1::CompileRequest& request) {
  v1::Policy grants;
  FileRules& rules = *grants.mutable_files();
  const Section section = MakeSection(module.rules, LayerOf(module), request.platform());
  for (const Statement* statement : section.statements) {
    if (statement->key() == Key::kPath && statement->info->effect == v1::FileRule::ALLOW) {
      AppendFileRules(*statement, section, request, rules);
    }
  }
  const auto opens_home = [&](const v1::FileRule& rule) {
    return rule.pattern().empty() && IsWithin(request.home(), rule.path());
  };
  rules.erase(std::remove_if(rules.begin(), rules.end(), opens_home), rules.end());
  for (v1::FileRule& rule : rules) {
    rule.clear_origin();
    rule.clear_used_by();
  }
  return grants.SerializeAsString();
}

}  // namespace

void ListOffers(const v1::CompileRequest& request, const Selection& selection, v1::Policy& policy) {
  // A fix names the first that helps, so those that leave the sandbox come last.
  for (const bool stays_inside : {true, false}) {
    for (const BuiltInModule& module : selection.catalogue->modules()) {
      const std::string& cost = module.cost.empty() ? module.leaves_sandbox : module.cost;
      if (module.kind != "feature" || module.leaves_sandbox.empty() != stays_inside ||
          cost.empty() || module.name == kBundleOfFeatures ||
          !WorksOn(module, selection.platform) || selection.chosen.contains(&module) ||
          selection.forbidden.contains(&module)) {
        continue;
      }
      v1::Offer& offer = *policy.add_offers();
      offer.set_feature(module.name);
      offer.set_cost(cost);
      offer.set_grants(GrantsOf(module, request));
    }
  }
}

}  // namespace safehouse
