#include <openssl/evp.h>

#include <array>

#include "lib/base/unix_socket.h"
#include "sandbox/brokers/remote/git_server.h"
#include "sandbox/guard/git_protocol.h"
#include "sandbox/guard/push_rules.h"
#include "sandbox/guard/remote_url.h"

namespace safehouse::broker {
namespace {

std::string HashObject(std::string_view bytes, size_t id_length) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  EVP_Digest(bytes.data(), bytes.size(), digest.data(), &size,
             id_length == 40 ? EVP_sha1() : EVP_sha256(), nullptr);
  return ToHex({reinterpret_cast<const char*>(digest.data()), size});
}

Result<v1::PushCommands> ReadOffer() {
  v1::PushOffer offer;
  if (!offer.ParseFromString(TRY(ReceiveBytes(kSessionSocket, kLargestGitMessage))))
    return Fail("the push is malformed");
  v1::PushCommands commands = TRY(ParsePushCommands(offer.commands()));
  MarkFastForwards(offer, HashObject, commands);
  return commands;
}

// `git-receive-pack` does not say which branch is the default, so that takes a second connection.
Result<RemoteRefs> LearnRefs(const v1::BrokerJob& job, std::string_view advertisement) {
  RemoteRefs refs;
  for (const std::string& line : TRY(TakeLines(advertisement))) {
    const std::string entry = line.substr(0, line.find('\0'));
    if (entry.find(" refs/") != std::string::npos)
      refs.existing.insert(entry.substr(entry.find(' ') + 1));
  }
  const std::string listing =
      TRY(RunUsersTool({"git", "ls-remote", "--symref", job.url(), "HEAD", "refs/heads/*"}));
  for (const std::string_view line : SplitLines(listing)) {
    if (!line.starts_with("ref: ")) continue;
    for (const std::string_view name : Split(line.substr(5), '\t')) refs.symbolic.emplace(name);
    refs.aliases.insert(ToLower(line.substr(line.find('\t') + 1)));
  }
  return refs;
}

Result<> RecordPush(const std::string& repository, const v1::PushCommands& commands,
                    const std::function<std::string(const std::string& ref)>& outcome_of) {
  v1::Event event;
  event.mutable_push()->set_repository(repository);
  for (const v1::RefUpdate& update : commands.updates())
    (*event.mutable_push()->add_updates() = update).set_outcome(outcome_of(update.ref()));
  return PutOnRecord(event);
}

}  // namespace

Result<> ServePush(const v1::BrokerJob& job, GitServer& server) {
  const std::string repository = TRY(RemoteUrl::Parse(job.url())).Repository();
  const std::string advertisement = TRY(server.BeginPush());
  TRY(WriteAll(kSessionSocket, advertisement));
  const auto commands = TRY(ParseConfined<v1::PushCommands>(ReadOffer));
  Result<> allowed;
  if (!commands.updates().empty()) {
    const auto refusal = JudgePush(commands, TRY(LearnRefs(job, advertisement)), job, repository);
    if (refusal) allowed = Overrule(*refusal);
    // Beforehand too, since the session may end before the server answers.
    const auto outcome = [&](const std::string& /*ref*/) { return allowed ? "sent" : "refused"; };
    TRY(RecordPush(repository, commands, outcome));
  }
  TRY(SendFrame(kSessionSocket, allowed ? "" : allowed.error().cause));
  if (!allowed || commands.updates().empty())
    return server.FinishPush(std::string(kFlushPacket), -1, [](std::string_view) { return true; });

  // The server gets the commands as they were judged, and never the session's own bytes for them.
  const bool has_pack = !std::ranges::all_of(commands.updates(), IsNullId, &v1::RefUpdate::new_id);
  std::string answer;
  Result<> sent = server.FinishPush(SerializePushCommands(commands), has_pack ? kSessionSocket : -1,
                                    [&](std::string_view bytes) {
                                      if (answer.size() < kLargestGitMessage) answer += bytes;
                                      (void)WriteAll(kSessionSocket, bytes);
                                      return true;
                                    });
  TRY(RecordPush(repository, commands, [&](const std::string& ref) {
    return answer.find(Cat("ng ", ref, " ")) != std::string::npos            ? "rejected"
           : answer.find(Packet(Cat("ok ", ref, "\n"))) != std::string::npos ? "ok"
                                                                             : "unknown";
  }));
  return sent;
}

}  // namespace safehouse::broker
