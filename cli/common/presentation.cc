#include "cli/common/presentation.h"

#include <array>
#include <ctime>

#include "lib/base/clock.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/policy/denials.h"
#include "lib/term/output.h"

namespace safehouse {
namespace {

std::string LocalTime(int64_t micros, bool with_date) {
  const std::time_t seconds = micros / 1000000;
  std::tm local{};
  localtime_r(&seconds, &local);
  std::array<char, 40> text{};
  return {text.data(), with_date ? std::strftime(text.data(), text.size(), "%F %T", &local)
                                 : std::strftime(text.data(), text.size(), "%T", &local)};
}

std::string MarksOf(const v1::Denial& denial) {
  return Cat(denial.count() > 1 ? Cat("  x", denial.count()) : "",
             denial.sensitive() ? "  [sensitive]" : "", denial.quiet() ? "  [routine]" : "",
             denial.trial() ? "  [trial: not refused]" : "",
             denial.reported_change() || IsViewRead(denial) ? "  [not refused]" : "");
}

}  // namespace

std::string ShortTime(int64_t micros) {
  const auto date = [](int64_t time) { return LocalTime(time, true).substr(0, 10); };
  return LocalTime(micros, date(micros) != date(NowMicros()));
}

std::string Elided(const std::string& text, size_t width) {
  std::vector<size_t> starts;
  for (size_t i = 0; i < text.size(); ++i) {
    if ((text[i] & 0xC0) != 0x80) starts.push_back(i);
  }
  if (width == 0 || starts.size() <= width) return text;
  const size_t kept = std::max<size_t>(width, 12) - 3;
  if (starts.size() <= kept) return text;
  const size_t head = kept / 3;
  return Cat(text.substr(0, starts[head]), "...", text.substr(starts[starts.size() - kept + head]));
}

std::string_view StateName(v1::SessionState state) {
  constexpr std::array kNames{"lost", "running", "ended", "failed", "lost"};
  static_assert(kNames.size() == v1::SessionState_ARRAYSIZE);
  return kNames.at(v1::SessionState_IsValid(state) ? static_cast<size_t>(state) : 0);
}

std::string FormatGroups(const v1::DenialBatch& groups, const std::string& home) {
  std::vector<Strings> rows{{"COUNT", "SESSIONS", "WHAT"}};
  for (const v1::FoldedDenial& group : groups.denials()) {
    v1::Denial denial = group.denial();
    const std::string count = Cat(denial.count());
    denial.clear_count();
    const std::string verb = denial.operation() == v1::OPERATION_OTHER
                                 ? ""
                                 : Cat(OperationName(denial.operation()), " ");
    const std::string& target = denial.target();
    rows.push_back(
        {count, Cat(group.sessions()),
         Cat(verb, Printable(target.starts_with('/') ? AbbreviateHome(target, home) : target),
             MarksOf(denial))});
    rows.push_back({"", "", Styled(Style::kDim, "  " + Printable(denial.rule()))});
  }
  return FormatColumns(rows);
}

JsonObject GroupToJson(const v1::FoldedDenial& group) {
  return DenialToJson(group.denial(), group.time_micros(), group.session())
      .Number("sessions", group.sessions());
}

DenialPrinter::DenialPrinter(std::string home, std::string current_session)
    : home_(std::move(home)), session_(std::move(current_session)), width_(TerminalWidth()) {}

std::string DenialPrinter::Format(const v1::FoldedDenial& folded) {
  const v1::Denial& denial = folded.denial();
  std::string text;
  if (std::exchange(session_, folded.session()) != folded.session()) {
    text = Styled(Style::kBold, Cat("session ", Printable(session_))) + "\n";
  }
  const auto room_after = [this](size_t used) {
    return width_ == 0 ? 0 : std::max(width_, used + 24) - used;
  };
  const std::string_view operation = OperationName(denial.operation());
  const bool has_finer_action = !denial.action().empty() && denial.action() != operation;
  const std::string time = ShortTime(folded.time_micros());
  const std::string verb =
      Cat(operation, has_finer_action ? Cat(" (", Printable(denial.action()), ")") : "");
  const std::string marks = MarksOf(denial);
  const std::string target = Printable(
      denial.target().starts_with('/') ? AbbreviateHome(denial.target(), home_) : denial.target());
  text += Cat("  ", Styled(Style::kDim, time), "  ", Styled(Style::kYellow, verb), " ",
              Elided(target, room_after(time.size() + verb.size() + marks.size() + 5)),
              marks.empty() || !denial.sensitive() ? marks : Styled(Style::kRed, marks), "\n");
  const auto add_line = [&](std::string_view label, const std::string& value) {
    if (!value.empty()) text += Cat("      ", Styled(Style::kDim, label), value, "\n");
  };
  const std::string pid = denial.pid() > 0 ? Cat(" (pid ", denial.pid(), ")") : "";
  const bool by_anyone = denial.reported_change() && denial.process() == "unknown" && pid.empty();
  add_line("by    ", by_anyone ? "unknown: the session, or you"
                               : Elided(Printable(denial.process()) + pid, room_after(12)));
  add_line("rule  ", Elided(Printable(denial.rule()), room_after(12)));
  if (IsViewRead(denial)) add_line("note  ", "the program got a copy without the secrets");
  add_line("fix   ", Printable(denial.fix()));  // never cut: it is there to be pasted
  add_line("cost  ", Printable(denial.cost()));
  return text;
}

}  // namespace safehouse
