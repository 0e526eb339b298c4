#include "sandbox/darwin/seatbelt/profile_text.h"

#include <unordered_set>

#include "lib/base/files.h"

namespace safehouse::seatbelt {
namespace {

// Apple's compiler merges a rule's strings into one object of at most 65,535 bytes. Long lists are
// cut into several rules well short of that.
constexpr size_t kRuleBytesBeforeSplit = 8192;
constexpr size_t kMaxProfileBytes = 2 * kMebibyte;

Result<std::string> PrintOpening(const Statement& statement, std::string_view tag) {
  Statement opening{statement.allow, statement.operations, {}, statement.modifiers};
  if (!statement.allow && !tag.empty()) {
    std::erase_if(opening.modifiers,
                  [](const Form& modifier) { return modifier.items[1].text == "message"; });
    opening.modifiers.push_back(Call("with", {Symbol("message"), Text(tag)}));
  }
  std::string text = TRY(PrintForm(ToForm(opening)));
  text.pop_back();
  return text;
}

Result<> AppendStatement(const Statement& statement, std::string_view tag, std::string& out) {
  if (!statement.heading.empty()) out += Cat("\n;; ", statement.heading, "\n");
  if (statement.operations.empty()) return {};
  const std::string opening = TRY(PrintOpening(statement, tag));
  size_t start = out.size();
  out += opening;
  std::unordered_set<std::string> printed;
  for (const Form& filter : statement.filters) {
    const auto [text, is_new] = printed.insert(TRY(PrintForm(filter)));
    if (!is_new) continue;
    // Never before the first filter: a rule without one would apply to everything.
    if (printed.size() > 1 && out.size() - start + text->size() > kRuleBytesBeforeSplit) {
      out += ")\n";
      start = out.size();
      out += opening;
    }
    out += Cat("\n  ", *text);
  }
  out += ")\n";
  return {};
}

}  // namespace

Result<std::string> PrintProfile(const Statements& statements, std::string_view tag) {
  std::string out =
      ";; Made by Safehouse. One form holds every rule, so that a truncated copy fails to load.\n"
      "(version 1)\n(begin\n";
  TRY(AppendStatement(Deny({"default"}), tag, out));
  for (const Statement& statement : statements) {
    TRY(AppendStatement(statement, tag, out));
    if (out.size() > kMaxProfileBytes) {
      return Fail(Cat("the Seatbelt profile is larger than ", kMaxProfileBytes / kMebibyte, " MiB"),
                  "replace long lists of paths by their directory or a pattern");
    }
  }
  return out + ")\n";
}

}  // namespace safehouse::seatbelt
