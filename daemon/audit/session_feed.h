#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "lib/base/result.h"
#include "safehouse/v1/events.pb.h"

namespace safehouse {

// For a source of denials other than the warden: on macOS, the system log. Safe from any thread.
class SessionFeed {
 public:
  struct Session {
    std::string id;
    int32_t pid = 0;
  };

  virtual ~SessionFeed() = default;

  // Takes in what the wardens have written, then lists the sessions that have not ended.
  virtual Result<std::vector<Session>> Running() = 0;

  // With the rules added since the start. Fails with ENOENT for an unknown session.
  virtual Result<v1::Policy> PolicyOf(const std::string& session) = 0;

  // Denial and DenialsDropped events, in one transaction, within the session's limit. A session
  // that has just ended still takes them. Fails with ENOENT for an unknown session. After any
  // other failure, they are counted.
  virtual Result<> Add(const std::string& session, const std::vector<v1::Event>& events) = 0;

  // `notify` is called, with no lock held, after a session has started or ended.
  virtual void OnSessionsChanged(std::function<void()> notify) = 0;

  // `catch_up` is called, with no lock held, before denials are listed. It returns false if it
  // gave up waiting for the latest ones.
  virtual void BeforeListing(std::function<bool()> catch_up) = 0;

  // What `denials` should say about the log's completeness; empty for nothing.
  virtual void SetCaveat(std::string caveat) = 0;
};

}  // namespace safehouse
