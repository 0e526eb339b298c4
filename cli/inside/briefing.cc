#include "lib/ipc/briefing.h"

#include <cstdio>
#include <nlohmann/json.hpp>

#include "cli/inside/stand_ins.h"
#include "cli/inside/warden_socket.h"
#include "lib/base/quoting.h"
#include "lib/policy/denials.h"
#include "lib/term/output.h"

namespace safehouse {
namespace {

constexpr size_t kMaxTold = 5;
constexpr size_t kMaxLineBytes = 400;

// Empty if there is nothing to tell.
Result<std::string> LatestRefusals(bool only_new) {
  std::vector<v1::Event> events = TRY(OwnDenials(only_new));
  std::erase_if(events, [](const v1::Event& event) {
    return event.denial().quiet() || event.denial().reported_change();
  });
  std::string text;
  for (size_t i = events.size() - std::min(events.size(), kMaxTold); i < events.size(); ++i) {
    const v1::Denial& denial = events[i].denial();
    const std::string line = Cat(
        "Safehouse refused: ",
        denial.operation() == v1::Operation() ? denial.action() : OperationName(denial.operation()),
        " ", denial.target(), " (", denial.rule(), ")");
    text += Printable(line.substr(0, kMaxLineBytes)) + "\n";
  }
  if (text.empty()) return text;
  return text + "If the task needs that, use `safehouse ask`, or tell the user.\n";
}

// As much of the protocol as a server with one tool needs. Codex shows the model a server's
// instructions only beside its tools.
std::string AnswerMcp(const nlohmann::json& request) {
  const std::string method = request.value("method", "");
  if (method == "initialize") {
    return JsonObject()
        .Text("protocolVersion", "2025-06-18")
        .Object("capabilities", JsonObject().Object("tools", {}))
        .Object("serverInfo", JsonObject().Text("name", "safehouse").Text("version", "1"))
        .Text("instructions", kBriefing)
        .Render();
  }
  if (method == "tools/list") {
    return R"({"tools":[{"name":"denials","description":"What the sandbox has just refused, and why",)"
           R"("inputSchema":{"type":"object","properties":{}},"annotations":{"readOnlyHint":true}}]})";
  }
  if (method != "tools/call") return method == "ping" ? "{}" : "";
  const Result<std::string> refusals = LatestRefusals(/*only_new=*/false);
  const std::string text = !refusals           ? refusals.error().cause
                           : refusals->empty() ? "Nothing."
                                               : *refusals;
  return JsonObject()
      .Objects("content", {JsonObject().Text("type", "text").Text("text", text)})
      .Render();
}

void ServeMcp() {
  std::string line;
  for (int letter = 0; (letter = std::getchar()) != EOF;) {
    if (letter != '\n') {
      line += static_cast<char>(letter);
      continue;
    }
    const auto request = nlohmann::json::parse(std::exchange(line, {}), nullptr, false);
    if (!request.contains("id") || !request.contains("method") || !request["method"].is_string())
      continue;
    const std::string result = AnswerMcp(request);
    PrintLine(Cat(R"({"jsonrpc":"2.0","id":)", request["id"].dump(),
                  result.empty() ? R"(,"error":{"code":-32601,"message":"Method not found"})"
                                 : R"(,"result":)" + result,
                  "}"));
  }
}

}  // namespace

Result<> RunBriefing(const Strings& arguments) {
  const std::string event = Join(arguments, " ");
  if (event == "mcp") {
    ServeMcp();
    return {};
  }
  // An agent shows a hook's failure to the user on every turn, so a silent warden means no news.
  const std::string news = event == "SessionStart" ? std::string(kBriefing)
                                                   : LatestRefusals(/*only_new=*/true).value_or("");
  if (news.empty()) return {};
  PrintLine(JsonObject()
                .Object("hookSpecificOutput",
                        JsonObject().Text("hookEventName", event).Text("additionalContext", news))
                .Render());
  return {};
}

}  // namespace safehouse
