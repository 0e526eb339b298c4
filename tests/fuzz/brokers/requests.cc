#include <nlohmann/json.hpp>

#include "lib/base/quoting.h"
#include "sandbox/brokers/github/scope.h"
#include "sandbox/guard/git_protocol.h"
#include "sandbox/guard/push_rules.h"
#include "sandbox/guard/remote_url.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse {
namespace {

FUZZ_CHECK(PushCommands) {
  const Result<v1::PushCommands> commands = ParsePushCommands(bytes);
  if (!commands || commands->updates().empty()) return;
  const std::string sent = SerializePushCommands(*commands);
  REQUIRE(ParsePushCommands(sent).value_or(v1::PushCommands()).updates_size() ==
          commands->updates_size());
  const RemoteRefs remote{{"refs/heads/main"}, {"HEAD", "refs/heads/main"}};
  if (JudgePush(*commands, remote, {}, "host/app")) return;
  for (const v1::RefUpdate& update : commands->updates())
    REQUIRE(update.ref().starts_with("refs/heads/") && ToLower(update.ref()) != "refs/heads/main" &&
            IsNullId(update.old_id()));
}

FUZZ_CHECK(Ancestry) {
  v1::PushOffer offer;
  offer.add_commits(std::string(bytes));
  v1::PushCommands commands;
  commands.add_updates()->set_new_id("new");
  commands.mutable_updates(0)->set_old_id("old");
  MarkFastForwards(
      offer, [](std::string_view, size_t) { return "new"; }, commands);
  REQUIRE(!commands.updates(0).is_fast_forward() ||
          bytes.find("\nparent old\n") < bytes.find("\n\n"));
}

FUZZ_CHECK(Signable) {
  const Result<v1::Signable> signable = ParseSignable(bytes);
  if (!signable) return;
  REQUIRE(bytes.starts_with("tree ") || bytes.starts_with("object "));
  REQUIRE(bytes.find(Cat(signable->name(), " <", signable->email(), "> ")) < bytes.find("\n\n"));
}

FUZZ_CHECK(RemoteUrl) {
  const Result<RemoteUrl> remote = RemoteUrl::Parse(bytes);
  if (!remote) return;
  for (const std::string& part : {remote->user, remote->host, remote->path})
    REQUIRE(!part.starts_with('-') && Printable(part) == part &&
            part.find_first_of(" '\"$`\\") == std::string::npos);
}

FUZZ_CHECK(GitHubCall) {
  const auto passes = [](const char* method, std::string_view path, std::string_view body) {
    v1::GitHubCall call;
    call.set_method(method);
    call.set_body(std::string(body));
    broker::JudgeGitHubCall(path, {"corp/app"}, call);
    return call.why_ask().empty();
  };
  passes("POST", "graphql", bytes);
  REQUIRE(!passes("POST", bytes, "") || ToLower(bytes).starts_with("repos/corp/app"));
  REQUIRE(!passes("DELETE", bytes, ""));
  if (!IsValidUtf8(bytes)) return;
  const nlohmann::json body{{"query", Cat(bytes, "\nmutation{deleteRef(input:{}){id}}")}};
  REQUIRE(!passes("POST", "graphql", body.dump()));
}

}  // namespace
}  // namespace safehouse
