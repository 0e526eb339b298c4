#pragma once

#include <openssl/types.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "lib/base/result.h"
#include "sandbox/gateway/io/loop.h"

namespace safehouse::gateway {

struct Traffic {
  uint64_t connections = 0;
  uint64_t sent = 0;
  uint64_t received = 0;
};

// A TCP connection, plain or under TLS. One task may read it while another writes.
class Stream : public Descriptor {
 public:
  explicit Stream(UniqueFd socket);
  Stream(const Stream&) = delete;
  ~Stream();

  // Appends to `input`. False at the end, on an error or past the deadline.
  Task<bool> Fill();
  Task<bool> Write(std::string_view bytes);

  // Takes `tls` over, and runs its handshake, starting with what `input` holds.
  Task<Result<>> StartTls(SSL* tls);

  // Tells the peer that nothing more is coming.
  Task<> EndWriting();

  // Sends a last message, and reads on for a moment so that no reset overtakes it.
  Task<> SendFarewell(std::string message);

  // Makes closing look like the failure that it is, not like a complete answer.
  void ResetOnClose();

  // True if the peer has neither closed nor sent anything.
  bool IsQuiet() const;

  bool is_tls() const { return tls_ != nullptr; }
  bool ended() const { return ended_; }

  std::string input;  // received and not yet used
  Traffic* traffic = nullptr;
  // Set while nothing that the peer sent is still to be passed on: if it leaves, nothing is lost.
  bool only_waits = false;

 private:
  enum class Next { kDone, kRetry, kRead, kWrite, kStop };

  Next ReadOnce();
  Next WriteOnce(std::string_view& bytes);
  Next AfterTlsCall(int result);
  Task<bool> WaitFor(Next next);

  SSL* tls_ = nullptr;
  bool ended_ = false;
  unsigned operations_ = 0;
};

using StreamPtr = std::unique_ptr<Stream>;

}  // namespace safehouse::gateway
