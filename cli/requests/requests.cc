#include "lib/policy/requests.h"

#include <set>

#include "cli/common/following.h"
#include "cli/requests/answer.h"
#include "lib/base/clock.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/term/command.h"
#include "lib/term/output.h"

namespace safehouse {
namespace {

std::string FormatRequest(const v1::AccessRequest& request, const std::string& home) {
  std::string text = Cat(Styled(Style::kBold, Printable(request.id())), "  ",
                         DescribeRequest(request, home), "\n");
  for (const auto& [label, value] : DetailsOf(request, home)) {
    text += Cat("      ", Styled(Style::kDim, Cat(label, std::string(9 - label.size(), ' '))),
                value, "\n");
  }
  if (request.expires_micros() <= NowMicros() && !request.next_launch())
    text += Cat("      ", Styled(Style::kDim, "state    "),
                "refused for now; a yes helps the next try\n");
  return Cat(text, "      ", Styled(Style::kDim, "answer   "), "safehouse requests answer ",
             Printable(request.id()), " ", Join(ChoiceNames(request), "|"), "\n");
}

Result<int> RunRequestsList(const Arguments& arguments) {
  if (arguments.Has("notify")) return FollowWithNotifications().map([] { return 0; });
  const std::string home = TRY(FindLocations()).home;
  v1::WatchRequest watch;
  watch.set_follow(arguments.Has("follow"));
  std::set<std::string> shown;
  TRY(WatchRequests(watch, [&](const v1::Overview& overview) -> Result<> {
    std::set<std::string> waiting;
    for (const v1::AccessRequest& request : overview.requests()) {
      // `ask` can bring one up again.
      if (shown.contains(*waiting.insert(Cat(request.id(), request.expires_micros())).first))
        continue;
      Result<> printed =
          WriteAll(STDOUT_FILENO, arguments.Has("json") ? RequestToJson(request).Render() + "\n"
                                                        : FormatRequest(request, home));
      if (!printed) return printed;
    }
    shown = std::move(waiting);
    return {};
  }));
  if (shown.empty() && !arguments.Has("json")) PrintLine("No requests.");
  return 0;
}

std::string_view HowLong(const v1::AccessRequest& request) {
  if (request.next_launch()) return "from the next launch on";
  if (request.answer() == v1::CHOICE_PROJECT) return "in this project";
  if (request.answer() == v1::CHOICE_USER) return "always";
  return request.answer() == v1::CHOICE_ONCE ? "once" : "in this session";
}

Result<int> RunRequestsAnswer(const Arguments& arguments) {
  const v1::Choice choice = TRY(ParseChoice(ToLower(arguments.operands[1])));
  const auto [request, file] = TRY(AnswerRequest(Printable(arguments.operands[0]), choice));
  const std::string home = TRY(FindLocations()).home;
  JsonObject json = RequestToJson(request);
  file ? json.Text("saved_in", *file) : json.Null("saved_in");
  const std::string& target = request.target();
  const std::string what =
      Cat(VerbOf(request), " ", target.starts_with('/') ? AbbreviateHome(target, home) : target);
  return Report(arguments, json,
                Printable(choice == v1::CHOICE_NO
                              ? Cat("refused: ", what)
                              : Cat("allowed ", HowLong(request), ": ", what,
                                    file ? Cat("; saved in ", AbbreviateHome(*file, home)) : "")));
}

const CommandHandler kRequestsListCommand("requests list", RunRequestsList);
const CommandHandler kRequestsAnswerCommand("requests answer", RunRequestsAnswer);

}  // namespace
}  // namespace safehouse
