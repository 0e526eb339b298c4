#include "lib/policy/requests.h"

#include <array>

#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/policy/host_rules.h"

namespace safehouse {
namespace {

using v1::AccessRequest;

constexpr std::array<std::string_view, v1::Choice_ARRAYSIZE> kChoiceNames{
    "", "once", "session", "project", "user", "no"};

}  // namespace

std::string_view ChoiceName(v1::Choice choice) {
  return kChoiceNames.at(v1::Choice_IsValid(choice) ? static_cast<size_t>(choice) : 0);
}

std::vector<std::string_view> ChoiceNames(const AccessRequest& request) {
  return Mapped(request.choices(),
                [](int choice) { return ChoiceName(static_cast<v1::Choice>(choice)); });
}

std::string_view ChoiceLabel(v1::Choice choice) {
  constexpr std::array<std::string_view, v1::Choice_ARRAYSIZE> kLabels{
      "", "Once", "This session", "This project", "Always", "No"};
  return kLabels.at(v1::Choice_IsValid(choice) ? static_cast<size_t>(choice) : 0);
}

Result<v1::Choice> ParseChoice(std::string_view name) {
  if (name == "always") return v1::CHOICE_USER;  // as its key and its button say
  const auto* found = std::find(kChoiceNames.begin() + 1, kChoiceNames.end(), name);
  if (found != kChoiceNames.end()) return static_cast<v1::Choice>(found - kChoiceNames.begin());
  return Fail(Cat("`", name, "` is no answer"), "choose once, session, project, user or no");
}

Result<> CheckChoice(const AccessRequest& request, v1::Choice choice) {
  if (Contains(request.choices(), choice)) return {};
  return Fail(Cat("request ", request.id(), " cannot be answered with `", ChoiceName(choice), "`",
                  request.next_launch() ? ": the session cannot take it while it runs" : ""),
              Cat("choose one of: ", Join(ChoiceNames(request), ", ")));
}

std::string_view VerbOf(const AccessRequest& request) {
  constexpr std::array<std::string_view, AccessRequest::Kind_ARRAYSIZE> kVerbs{
      "use", "read", "write", "connect", "connect", "enable", "open", "do"};
  return kVerbs.at(AccessRequest::Kind_IsValid(request.kind()) ? static_cast<size_t>(request.kind())
                                                               : 0);
}

std::string AuthorityOf(std::string_view url) {
  url.remove_prefix(std::min(url.size(), url.find("//") + 2));
  return ToLower(url.substr(0, url.find_first_of("/?#")));
}

bool Settles(const AccessRequest& granted, const AccessRequest& wanted) {
  const bool includes_reading =
      granted.kind() == AccessRequest::WRITE && wanted.kind() == AccessRequest::READ;
  if (granted.kind() != wanted.kind() && !includes_reading) return false;
  // The person must see each warning, and a folder's grant reopens nothing that is denied in it.
  if (!wanted.cost().empty() && (wanted.sensitive() || wanted.cost() != granted.cost()))
    return granted.target() == wanted.target();
  if (granted.kind() == AccessRequest::READ || granted.kind() == AccessRequest::WRITE) {
    return IsWithin(wanted.target(), granted.target());
  }
  if (granted.kind() != AccessRequest::HOST) return granted.target() == wanted.target();
  const auto outer = ParseHostRule(granted.target());
  const auto inner = ParseHostRule(wanted.target());
  return outer && inner && Includes(*outer, *inner);
}

std::string DescribeRequest(const AccessRequest& request, std::string_view home) {
  const std::string& target = request.target();
  if (request.kind() == AccessRequest::ACTION)
    return Printable(Cat(request.process(), " wants to ", target));
  const bool connects =
      request.kind() == AccessRequest::HOST || request.kind() == AccessRequest::SOCKET;
  return Printable(Cat(request.process(), " wants to ", VerbOf(request), connects ? " to " : " ",
                       target.starts_with('/') ? AbbreviateHome(target, home) : target,
                       !request.is_folder() ? ""
                       : target == "/"      ? " and all in it"
                                            : "/ and all in it"));
}

std::vector<std::pair<std::string_view, std::string>> DetailsOf(const AccessRequest& request,
                                                                std::string_view home) {
  std::vector<std::pair<std::string_view, std::string>> details;
  const auto add = [&](std::string_view label, const std::string& text) {
    if (!text.empty()) details.emplace_back(label, Printable(text));
  };
  add("project", Cat(request.workdir().empty() ? "none" : AbbreviateHome(request.workdir(), home),
                     ", in session ", request.session()));
  if (request.attempted() != request.target() && request.attempted().starts_with('/')) {
    add("tried", AbbreviateHome(request.attempted(), home));
  }
  // A screen may cut a long URL, and its host must never be in the part that is cut.
  if (request.kind() == AccessRequest::URL && request.target().size() > 40) {
    add("host", Cat("a URL of ", request.target().size(), " characters, at ",
                    AuthorityOf(request.target())));
  }
  // The same goes for any part of what a broker would do.
  constexpr size_t kWidestPart = 60;
  for (size_t at = 0; request.kind() == AccessRequest::ACTION && at < request.target().size();
       at += kWidestPart)
    add(at == 0 ? "in full" : "", request.target().substr(at, kWidestPart));
  add(request.sensitive() ? "DANGER" : "cost", request.cost());
  if (request.next_launch())
    add("note", "A yes saves the grant, which applies from the next launch");
  // Last, so that a long one cannot push a warning out of sight.
  if (!request.reason().empty()) add("it says", Cat("\"", request.reason(), "\""));
  return details;
}

JsonObject RequestToJson(const AccessRequest& request) {
  JsonObject json;
  json.Text("id", request.id())
      .Text("session", request.session())
      .Text("workdir", request.workdir())
      .Number("pid", request.pid())
      .Text("process", request.process())
      .Text("operation", VerbOf(request))
      .Text("target", request.target())
      .Text("attempted", request.attempted())
      .Text("reason", request.reason())
      .Bool("sensitive", request.sensitive())
      .Text("cost", request.cost())
      .Bool("next_launch", request.next_launch())
      .Texts("choices", ChoiceNames(request))
      .TimeOrNull("expires", request.expires_micros());
  if (request.answer() != v1::CHOICE_UNSPECIFIED) json.Text("answer", ChoiceName(request.answer()));
  return json;
}

}  // namespace safehouse
