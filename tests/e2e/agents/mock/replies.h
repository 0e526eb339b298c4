#pragma once

#include <string>

#include "tests/e2e/agents/mock/model.h"

namespace safehouse::test {

struct ModelReply {
  std::string body;
  std::string content_type = "text/event-stream";
  std::string status = "200 OK";
};

// A call of the agent's shell tool if the request offers it and holds no result; otherwise text.
ModelReply ReplyTo(const ModelRequest& request, const std::string& command);

}  // namespace safehouse::test
