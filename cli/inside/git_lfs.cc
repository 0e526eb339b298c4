#include <sys/socket.h>

#include "cli/inside/broker_link.h"
#include "lib/base/files.h"
#include "lib/base/quoting.h"
#include "lib/base/unix_socket.h"
#include "sandbox/guard/git_protocol.h"

// The server's side of git-lfs's protocol for SSH. A broker moves each object, and there are no
// locks.
namespace safehouse {
namespace {

struct LfsCommand {
  Strings lines;  // the command, and its arguments
  bool has_data = false;
};

Result<LfsCommand> ReadLfsCommand() {
  LfsCommand command;
  for (;;) {
    const std::string packet = TRY(ReadPacket(STDIN_FILENO));
    command.has_data = packet == kDelimiterPacket;
    if (packet.size() <= 4) return command;
    command.lines.emplace_back(Trim(std::string_view(packet).substr(4)));
  }
}

Result<> SendLfsStatus(int status, const Strings& lines = {}) {
  std::string bytes = Packet(Cat("status ", status, "\n"));
  if (!lines.empty()) bytes += kDelimiterPacket;
  for (const std::string& line : lines) bytes += Packet(line + "\n");
  return WriteAll(STDOUT_FILENO, bytes.append(kFlushPacket));
}

Result<BrokerLink> OpenTransfer(const v1::BrokerRequest& request) {
  std::optional<BrokerLink> link = TRY(BrokerLink::Open(request));
  if (!link) return Fail("this remote is not brokered");
  return std::move(*link);
}

Result<> UploadObject(const v1::BrokerRequest& request) {
  const Result<BrokerLink> link = OpenTransfer(request);
  for (std::string packet; (packet = TRY(ReadPacket(STDIN_FILENO))).size() > 4;) {
    if (link) (void)WriteAll(link->socket(), std::string_view(packet).substr(4));
  }
  if (!link) return Failure(link.error());
  TRY(link->Finish());
  return SendLfsStatus(200);
}

Result<> DownloadObject(const v1::BrokerRequest& request) {
  const BrokerLink link = TRY(OpenTransfer(request));
  // A git-lfs that fails writes the pointer instead, which the one in here tells by its hash.
  TRY(WriteAll(STDOUT_FILENO,
               Cat(Packet("status 200\n"), Packet(Cat("size=", request.lfs_size(), "\n")),
                   kDelimiterPacket)));
  (void)ReadInPieces(link.socket(), [](std::string_view bytes) {
    for (size_t at = 0; at < bytes.size(); at += kLargestPacketData)
      (void)WriteAll(STDOUT_FILENO, Packet(bytes.substr(at, kLargestPacketData)));
    return true;
  });
  if (const Result<> done = link.Finish(); !done)
    (void)WriteAll(STDERR_FILENO, done.error().cause + "\n");
  return WriteAll(STDOUT_FILENO, kFlushPacket);
}

Result<> AnswerLfsCommand(const LfsCommand& command, v1::BrokerRequest request, bool uploads) {
  const Strings words = SplitList(command.lines[0], ' ');
  request.set_service(uploads ? v1::BrokerRequest::LFS_UPLOAD : v1::BrokerRequest::LFS_DOWNLOAD);
  request.set_lfs_object(words.back());
  for (const std::string& line : command.lines) {
    if (line.starts_with("size="))
      request.set_lfs_size(static_cast<uint64_t>(ParseInteger(line.substr(5)).value_or(0)));
  }
  if (words[0] == "put-object") return UploadObject(request);
  if (words[0] == "get-object") return DownloadObject(request);
  const std::string data = command.has_data ? TRY(ReadPackets(STDIN_FILENO)) : Cat(kFlushPacket);
  std::string_view rest = data;
  Strings objects = TRY(TakeLines(rest));
  for (std::string& object : objects) object += uploads ? " upload" : " download";
  if (words[0] == "lock" || words[0] == "unlock") return Fail("LFS locks are not brokered");
  if (words[0] == "list-lock")
    return WriteAll(STDOUT_FILENO, Cat(Packet("status 200\n"), kDelimiterPacket, kFlushPacket));
  return SendLfsStatus(200, objects);
}

}  // namespace

Result<> ServeLfsTransfer(const v1::BrokerRequest& request, bool uploads) {
  TRY(WriteAll(STDOUT_FILENO, Cat(Packet("version=1\n"), kFlushPacket)));
  for (LfsCommand command;
       !(command = TRY(ReadLfsCommand())).lines.empty() && !command.lines[0].empty();) {
    if (const Result<> done = AnswerLfsCommand(command, request, uploads); !done)
      TRY(SendLfsStatus(403, {Printable(done.error().cause)}));
    if (command.lines[0] == "quit") break;
  }
  return {};
}

}  // namespace safehouse
