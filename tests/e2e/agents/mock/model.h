#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "lib/base/unique_fd.h"

namespace safehouse::test {

struct ModelRequest {
  std::string target;
  std::map<std::string, std::string> headers;  // names in lower case
  std::string body;
};

// The Anthropic, OpenAI and Gemini APIs, in plain HTTP on 127.0.0.1. The model asks for one shell
// command, and answers its result with kFinalAnswer.
class MockModel {
 public:
  static constexpr const char* kFinalAnswer = "All done here.";

  // Port 0 is any that is free. `observer` is told of each request, one at a time.
  explicit MockModel(std::string command, uint16_t port = 0,
                     std::function<void(const ModelRequest&)> observer = {});
  ~MockModel();

  uint16_t port() const { return port_; }
  std::string url() const;
  std::vector<ModelRequest> requests() const;
  // True if the agent ever sent `text` to the model.
  bool WasSent(std::string_view text) const;

 private:
  void AcceptAll();
  void Serve(int connection);

  std::string command_;
  std::function<void(const ModelRequest&)> observer_;
  UniqueFd listener_;
  UniqueFd stop_reader_;
  UniqueFd stop_writer_;
  uint16_t port_ = 0;
  mutable std::mutex mutex_;
  std::vector<ModelRequest> requests_;
  std::thread acceptor_;
};

}  // namespace safehouse::test
