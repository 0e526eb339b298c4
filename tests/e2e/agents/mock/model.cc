#include "tests/e2e/agents/mock/model.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <csignal>

#include "lib/base/files.h"
#include "tests/e2e/agents/mock/replies.h"

namespace safehouse::test {
namespace {

namespace http = boost::beast::http;

// False once `stop` is closed.
bool AwaitInput(int fd, int stop) {
  pollfd watched[] = {{fd, POLLIN, 0}, {stop, POLLIN, 0}};
  while (poll(watched, 2, -1) < 0) {
  }
  return watched[1].revents == 0;
}

std::optional<ModelRequest> ReadRequest(int connection, int stop) {
  http::request_parser<http::string_body> parser;
  parser.body_limit(64 * kMebibyte);
  parser.eager(true);
  std::string pending;
  while (!parser.is_done()) {
    char chunk[16384];
    const ssize_t size = AwaitInput(connection, stop) ? read(connection, chunk, sizeof chunk) : 0;
    if (size <= 0) return std::nullopt;
    pending.append(chunk, static_cast<size_t>(size));
    boost::beast::error_code error;
    pending.erase(0, parser.put(boost::asio::const_buffer(pending.data(), pending.size()), error));
    if (error && error != http::error::need_more) return std::nullopt;
  }
  ModelRequest request{std::string(parser.get().target()), {}, parser.get().body()};
  for (const auto& header : parser.get()) {
    request.headers[ToLower(std::string(header.name_string()))] = std::string(header.value());
  }
  return request;
}

}  // namespace

MockModel::MockModel(std::string command, uint16_t port,
                     std::function<void(const ModelRequest&)> observer)
    : command_(std::move(command)),
      observer_(std::move(observer)),
      listener_(socket(AF_INET, SOCK_STREAM, 0)) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  int stop[2];
  if (bind(listener_.get(), generic, size) != 0 || listen(listener_.get(), SOMAXCONN) != 0 ||
      getsockname(listener_.get(), generic, &size) != 0 || pipe(stop) != 0) {
    throw std::system_error(errno, std::generic_category(), "mock model");
  }
  stop_reader_ = UniqueFd(stop[0]);
  stop_writer_ = UniqueFd(stop[1]);
  port_ = ntohs(address.sin_port);
  acceptor_ = std::thread([this] { AcceptAll(); });
}

MockModel::~MockModel() {
  stop_writer_ = UniqueFd();
  acceptor_.join();
}

std::string MockModel::url() const { return Cat("http://127.0.0.1:", port_); }

std::vector<ModelRequest> MockModel::requests() const {
  const std::lock_guard lock(mutex_);
  return requests_;
}

bool MockModel::WasSent(std::string_view text) const {
  const std::lock_guard lock(mutex_);
  return std::any_of(requests_.begin(), requests_.end(), [&](const ModelRequest& request) {
    return request.body.find(text) != std::string::npos;
  });
}

void MockModel::AcceptAll() {
  // An agent may hang up on a reply. The threads below inherit this mask.
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);

  std::vector<std::thread> servers;
  while (AwaitInput(listener_.get(), stop_reader_.get())) {
    const int accepted = accept(listener_.get(), nullptr, nullptr);
    if (accepted >= 0) servers.emplace_back([this, accepted] { Serve(UniqueFd(accepted).get()); });
  }
  for (std::thread& server : servers) server.join();
}

void MockModel::Serve(int connection) {
  const auto request = ReadRequest(connection, stop_reader_.get());
  if (!request) return;
  {
    const std::lock_guard lock(mutex_);
    requests_.push_back(*request);
    if (observer_) observer_(*request);
  }
  const ModelReply reply = ReplyTo(*request, command_);
  (void)WriteAll(connection, Cat("HTTP/1.1 ", reply.status, "\r\nContent-Type: ",
                                 reply.content_type, "\r\nContent-Length: ", reply.body.size(),
                                 "\r\nConnection: close\r\n\r\n", reply.body));
}

}  // namespace safehouse::test
