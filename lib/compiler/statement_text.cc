#include "lib/compiler/statement_text.h"

namespace safehouse {

std::string DescribeStatement(const Statement& statement) {
  std::string text(statement.info->plain_words);
  if (!statement.value.empty()) text += Cat(" ", statement.value);
  if (statement.key() == Key::kAllowHost && statement.value.empty()) text += " no host";
  const bool assigns = statement.key() == Key::kSetVariable || statement.key() == Key::kPinHost ||
                       statement.key() == Key::kDefaultVariable;
  if (assigns || !statement.detail.empty()) text += Cat(assigns ? " = " : " ", statement.detail);
  if (!statement.items.empty()) text += Cat(" ", Join(statement.items, ", "));
  if (!statement.options.except.empty())
    text += Cat(", except ", Join(statement.options.except, ", "));
  if (!statement.options.unless.empty())
    text += Cat(", unless ", statement.options.unless, " is on");
  if (statement.platform != v1::PLATFORM_UNSPECIFIED) {
    text += statement.platform == v1::PLATFORM_DARWIN ? " (on macOS)" : " (on Linux)";
  }
  return text;
}

}  // namespace safehouse
