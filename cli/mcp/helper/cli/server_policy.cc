
#include "cli/mcp/helper/cli/request.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/policy/denials.h"
#include "lib/policy/rules.h"
#include "lib/term/command.h"
#include "sandbox/resolve/link_rules.h"
#include "sandbox/resolve/prepare.h"

namespace safehouse::mcp {
namespace {

bool OpensSensitivePath(const Evaluator& evaluator, const v1::FileRule& grant) {
  const bool reopens = std::ranges::any_of(evaluator.rules(), [&](const v1::FileRule* rule) {
    return Denies(*rule, grant.access()) && IsBuiltIn(rule->origin()) && Reopens(grant, *rule);
  });
  // A pattern such as ~/.tool* starts at HOME without opening it.
  return reopens ||
         (evaluator.CanRead(RuleTarget(grant)) && IsSensitive(evaluator, RuleTarget(grant)));
}

}  // namespace

Result<ResolvedPolicy> PolicyOfServer(const ConfigFile& file, const Server& server,
                                      const Strings& line) {
  const Result<Arguments> parsed =
      ParseArguments(CommandsNamed("run").at(0), {line.begin() + 2, line.end()});
  const auto has = [&](std::string_view name) { return parsed->Has(name); };
  if (!parsed || parsed->Last("env") ||
      std::ranges::any_of(Split("always-trust-workdir-config copy explain stdout output", ' '),
                          has)) {
    return Fail("its `safehouse run` has an option that `mcp list` does not follow");
  }
  Arguments arguments = *parsed;
  const bool has_project = FileType(server.project) == S_IFDIR;
  if (!arguments.Has("workdir") && (has_project || !file.starts_in_project)) {
    arguments.options.push_back({"workdir", has_project ? server.project : ""});
  }
  return ReadLaunchOptions(arguments, arguments.operands, HomeAsWorkdir::kMeansNone)
      .and_then([](LaunchOptions options) { return PreparePolicy(std::move(options)); });
}

Strings GapsIn(const ResolvedPolicy& resolution) {
  const v1::Policy& policy = resolution.policy();
  const Evaluator& evaluator = resolution.evaluator();
  Strings gaps;
  for (const v1::Module& module : policy.modules()) {
    if (module.leaves_sandbox()) gaps.push_back(Cat(module.name(), " leads out of the sandbox"));
  }
  if (resolution.options().request.whole_environment() ||
      Contains(policy.environment().pass(), "*")) {
    gaps.emplace_back("it gets every variable");
  }
  const std::string any_file = JoinPath(policy.home(), "any folder/any file");
  if (evaluator.CanRead(any_file)) {
    gaps.push_back(Cat("it can ", evaluator.CanWrite(any_file) ? "write" : "read", " all of HOME"));
    return gaps;
  }
  for (const v1::FileRule& rule : policy.files()) {
    const bool is_chosen = !IsBuiltIn(rule.origin()) ||
                           (rule.path() == policy.workdir() && resolution.options().named_workdir);
    if (rule.effect() != v1::FileRule::ALLOW || !is_chosen) continue;
    if (Allows(rule, v1::ACCESS_CONNECT)) {
      gaps.push_back(Cat("it can use a program outside: ", DescribeRule(rule, policy.home())));
    } else if (OpensSensitivePath(evaluator, rule)) {
      gaps.push_back(Cat("it has a sensitive path: ", DescribeRule(rule, policy.home())));
    }
  }
  return gaps;
}

bool IsSafeToGrant(const ResolvedPolicy& defaults, const std::string& path) {
  const Evaluator& evaluator = defaults.evaluator();
  const ResolvedPath resolved = ResolvePath(path);
  // A policy file could not hold these literally.
  const bool is_literal = path.find_first_of("*{}") == std::string::npos && IsValidUtf8(path) &&
                          !HasControlCharacter(path);
  const Verdict verdict = evaluator.Decide(v1::ACCESS_READ, resolved.path);
  return is_literal && verdict.rule == nullptr && !MayBePlanted(defaults, resolved) &&
         !IsSensitive(evaluator, resolved.path);
}

}  // namespace safehouse::mcp
