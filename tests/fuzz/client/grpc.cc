#include <sys/socket.h>

#include "lib/base/files.h"
#include "lib/ipc/grpc_call.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse {
namespace {

// Makes a call to a peer that has already sent `answer`. Returns the size of its whole messages.
size_t CallAnswered(std::string_view answer) {
  int ends[2];
  REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  const UniqueFd client(ends[0]);
  const UniqueFd server(ends[1]);
  REQUIRE(WriteAll(server.get(), answer) && shutdown(server.get(), SHUT_WR) == 0);
  size_t received = 0;
  const auto receive = [&](std::string_view message) {
    received += 5 + message.size();
    return Result<>();
  };
  const auto metadata = PerformGrpcCall(client.get(), {.method = "a/b", .receive = receive});
  REQUIRE(!metadata || metadata->contains("grpc-status"));
  return received;
}

std::string Frame(char type, char flags, char stream, std::string_view payload) {
  return Cat('\0', static_cast<char>(payload.size() >> 8), static_cast<char>(payload.size()), type,
             flags, std::string(3, '\0'), stream, payload);
}

std::string Field(std::string_view name, std::string_view value) {
  return Cat('\0', static_cast<char>(name.size()), name, static_cast<char>(value.size()), value);
}

// nghttp2 reads the frames. What is inside them is ours to read.
FUZZ_CHECK(GrpcAnswer) {
  constexpr char kData = 0, kHeaders = 1, kSettings = 4, kEndHeaders = 4, kEndStream = 1;
  const std::string trailers =
      Field("grpc-status", "0") + Field("grpc-message", Trim(bytes.substr(0, 100)));
  const size_t received = CallAnswered(
      Cat(Frame(kSettings, 0, 0, ""), Frame(kHeaders, kEndHeaders, 1, Field(":status", "200")),
          Frame(kData, 0, 1, bytes), Frame(kHeaders, kEndHeaders | kEndStream, 1, trailers)));
  REQUIRE(received <= bytes.size());
}

}  // namespace
}  // namespace safehouse
