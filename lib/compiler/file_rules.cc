#include "lib/compiler/file_rules.h"

#include "lib/base/paths.h"
#include "lib/compiler/project_versions.h"
#include "lib/policy/agent_rules.h"
#include "lib/policy/layers.h"

namespace safehouse {

namespace {

void AppendRulesFrom(std::string_view start, const PathTemplate::Choice& choice,
                     const Statement& statement, const Section& section,
                     const v1::CompileRequest& facts, FileRules& rules) {
  if (start.empty()) return;
  const EntryOptions& options = statement.options;
  // A variable such as CARGO_HOME=$HOME must not make a default open everything.
  const bool keeps_out_of_home = statement.info->effect == v1::FileRule::ALLOW &&
                                 choice.start == PathTemplate::Start::kVariable &&
                                 section.layer < layer::kWorkdir;
  for (const PathTemplate::Tail& tail : choice.tails) {
    std::optional<std::string> path = LiteralPath(start, tail, facts);
    if (!path || (keeps_out_of_home && IsWithin(facts.home(), *path))) continue;
    v1::FileRule& rule = *rules.Add();
    rule.set_effect(statement.info->effect);
    rule.set_access(statement.info->access | (options.may_be_private ? kAccessPrivate : 0));
    if (options.in_parents && !IsWithin(facts.home(), start)) {
      rule.set_access(rule.access() | kAccessAboveProject);
    }
    rule.set_path(std::move(*path));
    if (!tail.pattern.empty()) rule.set_pattern(PatternOf(tail, facts));
    for (const std::string& pattern : options.except) rule.add_except(pattern);
    for (const std::string& program : options.used_by) rule.add_used_by(program);
    for (const std::string& key : options.json_keys) rule.add_json_keys(key);
    rule.set_view(options.format);
    if (!options.view_variable.empty()) rule.set_view_variable(options.view_variable);
    rule.set_only_itself(options.itself);
    rule.set_only_if_secret(options.if_secret);
    rule.set_is_directory(tail.is_directory);
    rule.set_layer(section.layer);
    rule.set_locked(section.layer == layer::kLocked);
    *rule.mutable_origin() = section.OriginOf(statement);
  }
}

}  // namespace

void AppendFileRules(const Statement& statement, const Section& section,
                     const v1::CompileRequest& facts, FileRules& rules) {
  const bool grants = statement.info->effect == v1::FileRule::ALLOW;
  for (const PathTemplate::Choice& choice : statement.path.choices) {
    if (choice.start == PathTemplate::Start::kWorkdir && !section.roots.empty() &&
        !Widens(statement)) {
      for (const std::string& root : section.roots) {
        AppendRulesFrom(root, choice, statement, section, facts, rules);
      }
      continue;
    }
    std::string_view start = StartOf(choice, facts);
    if (statement.options.in_parents) {
      while (start.size() > 1) {
        start = ParentOf(start);
        AppendRulesFrom(start, choice, statement, section, facts, rules);
      }
      continue;
    }
    AppendRulesFrom(start, choice, statement, section, facts, rules);
    // A restriction also holds for the fallback, where an older copy may still lie.
    if (grants && !start.empty()) return;
  }
}

Strings ResolvePaths(const PathTemplate& path, const v1::CompileRequest& facts) {
  Strings paths;
  for (const PathTemplate::Choice& choice : path.choices) {
    const std::string_view start = StartOf(choice, facts);
    if (start.empty()) continue;
    for (const PathTemplate::Tail& tail : choice.tails) {
      if (auto literal = LiteralPath(start, tail, facts)) paths.push_back(std::move(*literal));
    }
    break;
  }
  return paths;
}

}  // namespace safehouse
