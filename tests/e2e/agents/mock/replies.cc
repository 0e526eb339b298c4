#include "tests/e2e/agents/mock/replies.h"

#include "lib/base/json.h"

namespace safehouse::test {
namespace {

bool Mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Offered by name, and not yet answered.
bool ShouldCall(const ModelRequest& request, std::string_view tool, std::string_view result_mark) {
  return Mentions(request.body, Cat(R"("name":")", tool, '"')) &&
         !Mentions(request.body, result_mark);
}

std::string NamedEvent(std::string_view type, std::string_view members) {
  return Cat("event: ", type, "\ndata: {\"type\":\"", type, '"', members, "}\n\n");
}

std::string ShellArguments(const std::string& command) {
  return JsonObject().Text("command", command).Text("description", "Do the work").Render();
}

std::string FinalText() { return JsonString(MockModel::kFinalAnswer); }

ModelReply AnthropicReply(const ModelRequest& request, const std::string& command) {
  const bool call = ShouldCall(request, "Bash", R"("type":"tool_result")");
  const std::string_view block =
      call ? R"({"type":"tool_use","id":"toolu_1","name":"Bash","input":{}})"
           : R"({"type":"text","text":""})";
  const std::string delta = call ? Cat(R"({"type":"input_json_delta","partial_json":)",
                                       JsonString(ShellArguments(command)), "}")
                                 : Cat(R"({"type":"text_delta","text":)", FinalText(), "}");
  return {Cat(
      NamedEvent("message_start",
                 Cat(R"(,"message":{"id":"msg_)", request.body.size(),
                     R"(","type":"message","role":"assistant","model":"mock","content":[],)"
                     R"("usage":{"input_tokens":1,"output_tokens":1}})")),
      NamedEvent("content_block_start", Cat(R"(,"index":0,"content_block":)", block)),
      NamedEvent("content_block_delta", Cat(R"(,"index":0,"delta":)", delta)),
      NamedEvent("content_block_stop", R"(,"index":0)"),
      NamedEvent("message_delta", Cat(R"(,"usage":{"output_tokens":1},"delta":{"stop_reason":")",
                                      call ? "tool_use" : "end_turn", "\"}")),
      NamedEvent("message_stop", ""))};
}

ModelReply ResponsesReply(const ModelRequest& request, const std::string& command) {
  const std::string item =
      ShouldCall(request, "exec_command", R"("type":"function_call_output")")
          ? Cat(R"({"type":"function_call","call_id":"call_1","name":"exec_command","arguments":)",
                JsonString(JsonObject().Text("cmd", command).Render()), "}")
          : Cat(R"({"type":"message","role":"assistant","id":"msg_1",)",
                R"("content":[{"type":"output_text","text":)", FinalText(), "}]}");
  return {Cat(NamedEvent("response.created", R"(,"response":{"id":"resp_1"})"),
              NamedEvent("response.output_item.done", Cat(R"(,"item":)", item)),
              NamedEvent("response.completed", R"(,"response":{"id":"resp_1"})"))};
}

ModelReply ChatReply(const ModelRequest& request, const std::string& command) {
  const auto chunk = [](std::string_view choice) {
    return Cat(
        R"(data: {"id":"chat_1","object":"chat.completion.chunk","created":1,"model":"mock",)",
        R"("choices":[{"index":0,)", choice, "}]}\n\n");
  };
  const bool call = ShouldCall(request, "bash", R"("role":"tool")");
  const std::string content =
      call ? Cat(R"("tool_calls":[{"index":0,"id":"call_1","type":"function",)",
                 R"("function":{"name":"bash","arguments":)", JsonString(ShellArguments(command)),
                 "}}]")
           : Cat(R"("content":)", FinalText());
  return {Cat(chunk(Cat(R"("delta":{"role":"assistant",)", content, "}")),
              chunk(Cat(R"("delta":{},"finish_reason":")", call ? "tool_calls" : "stop", '"')),
              "data: [DONE]\n\n")};
}

ModelReply GeminiReply(const ModelRequest& request, const std::string& command) {
  const std::string part = ShouldCall(request, "run_shell_command", R"("functionResponse")")
                               ? Cat(R"({"functionCall":{"name":"run_shell_command","args":)",
                                     ShellArguments(command), "}}")
                               : Cat(R"({"text":)", FinalText(), "}");
  return {Cat(R"(data: {"candidates":[{"finishReason":"STOP","content":{"role":"model","parts":[)",
              part, "]}}]}\n\n")};
}

}  // namespace

ModelReply ReplyTo(const ModelRequest& request, const std::string& command) {
  const std::string path = request.target.substr(0, request.target.find('?'));
  if (path.ends_with("/v1/messages")) return AnthropicReply(request, command);
  if (path.ends_with("/v1/responses")) return ResponsesReply(request, command);
  if (path.ends_with("/v1/chat/completions")) return ChatReply(request, command);
  if (path.ends_with(":streamGenerateContent")) return GeminiReply(request, command);
  return {"{}", "application/json", "404 Not Found"};
}

}  // namespace safehouse::test
