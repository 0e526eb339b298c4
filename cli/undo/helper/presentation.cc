#include "cli/undo/helper/presentation.h"

#include "cli/common/presentation.h"
#include "lib/base/quoting.h"
#include "lib/term/output.h"

namespace safehouse::undo {
namespace {

// Wide, since the dangerous part of a command may be anywhere in it.
constexpr size_t kWidestTitle = 300;
constexpr size_t kMostPathsNamed = 10;

}  // namespace

std::string StepLine(const Step& step) {
  std::string number = Cat(step.record->number());
  number.insert(0, 3 - std::min<size_t>(number.size(), 3), ' ');
  const std::string effects = step.effects.Describe();
  return Cat(number, "  ", ShortTime(step.record->time_micros()), "  ",
             Elided(step.Title(), kWidestTitle), ": ",
             effects.empty() ? "changed only what is not saved" : effects,
             step.IsUndone() ? " (undone)" : "", "\n");
}

std::string LossLines(std::string_view heading, const std::vector<Loss>& losses,
                      const Histories& histories, bool lists_all) {
  std::map<std::string, Strings> by_reason;
  for (const Loss& loss : losses) by_reason[loss.reason].push_back(histories.Shown(loss.path));
  std::string text;
  for (auto& [reason, paths] : by_reason) {
    if (const size_t count = paths.size(); !lists_all && count > kMostPathsNamed) {
      paths.resize(kMostPathsNamed);
      paths.push_back(Cat("and ", count - kMostPathsNamed, " more"));
    }
    text += Styled(Style::kYellow, Cat(heading, Join(paths, ", "), " (", Printable(reason), ")")) +
            "\n";
  }
  return text;
}

JsonObject LossToJson(const Loss& loss) {
  return JsonObject()
      .Text("path", loss.path)
      .Text("reason", loss.reason)
      .Bool("can_be_made_again", loss.can_be_made_again);
}

}  // namespace safehouse::undo
