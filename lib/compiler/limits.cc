#include "lib/compiler/limits.h"

#include "lib/base/quantities.h"
#include "lib/policy/layers.h"
#include "lib/policy/rules.h"

namespace safehouse {
namespace {

constexpr uint64_t kDefaultUndoBytes = uint64_t{5} << 30;
constexpr uint32_t kDefaultUndoDays = 7;

Result<> ApplyLimits(const Section& section, Plan& plan, v1::Policy& policy) {
  v1::Undoing& undo = *policy.mutable_undo();
  for (const Statement* statement : section.statements) {
    const std::string& text = statement->value;
    const auto overrule = [&](std::string_view option) {
      plan.warnings.push_back(
          MakeNotice(Cat(option, " is not followed, since ",
                         DescribeOrigin(section.OriginOf(*statement), policy.home()), " locks ",
                         statement->info->name, " = ", text),
                     ""));
    };
    const auto lower = [&](v1::Limit& limit, uint64_t value) {
      if (limit.value() != 0 && limit.value() <= value) return;
      if (limit.origin().source().starts_with("--")) overrule(limit.origin().source());
      limit.set_value(value);
      *limit.mutable_origin() = section.OriginOf(*statement);
    };
    switch (statement->key()) {
      case Key::kUndoEnabled:
        // A ceiling only ever protects.
        if (text == "true" || section.layer != layer::kLocked) undo.set_enabled(text == "true");
        break;
      case Key::kUndoSize:
        undo.set_max_bytes(TRY(ParseSize(text)));
        break;
      case Key::kUndoDays:
        undo.set_keep_days(static_cast<uint32_t>(std::stoi(text)));
        break;
      case Key::kTimeLimit:
        lower(*policy.mutable_limits()->mutable_timeout_seconds(), TRY(ParseDuration(text)));
        break;
      case Key::kMemoryLimit:
        lower(*policy.mutable_limits()->mutable_memory_bytes(), TRY(ParseSize(text)));
        break;
      case Key::kProcessLimit:
        lower(*policy.mutable_limits()->mutable_processes(), TRY(ParseProcessCount(text)));
        break;
      case Key::kKillOnExit:
        if (text == "true") policy.mutable_limits()->set_kill_on_exit(true);
        break;
      default:
        break;
    }
  }
  return {};
}

}  // namespace

Result<> LayerLimits(const v1::CompileRequest& request, Plan& plan, v1::Policy& policy) {
  v1::Undoing& undo = *policy.mutable_undo();
  undo.set_enabled(true);
  undo.set_max_bytes(kDefaultUndoBytes);
  undo.set_keep_days(kDefaultUndoDays);
  for (const Section& section : plan.sections) TRY(ApplyLimits(section, plan, policy));

  if (request.no_undo()) undo.set_enabled(false);
  if (request.has_limits()) {
    const v1::Limits& given = request.limits();
    v1::Limits& limits = *policy.mutable_limits();
    if (given.has_timeout_seconds()) *limits.mutable_timeout_seconds() = given.timeout_seconds();
    if (given.has_memory_bytes()) *limits.mutable_memory_bytes() = given.memory_bytes();
    if (given.has_processes()) *limits.mutable_processes() = given.processes();
    if (given.kill_on_exit()) limits.set_kill_on_exit(true);
  }

  for (const Section& ceiling : plan.ceilings) TRY(ApplyLimits(ceiling, plan, policy));
  if (request.no_undo() && undo.enabled()) {
    plan.warnings.push_back(
        MakeNotice("--no-undo is not followed, since your team locks undo", ""));
  }
  return {};
}

}  // namespace safehouse
