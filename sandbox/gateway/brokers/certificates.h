#pragma once

#include <openssl/types.h>

#include <map>
#include <memory>
#include <string>

#include "lib/base/result.h"
#include "lib/base/strings.h"

namespace safehouse::gateway {

using TlsContext = std::shared_ptr<SSL_CTX>;

// A certificate authority for one session. Its key is discarded once it has signed, and its
// certificate can vouch for `hosts` alone.
class SessionAuthority {
 public:
  static Result<SessionAuthority> Create(const std::string& session, const Strings& hosts);

  const std::string& certificate_pem() const { return certificate_pem_; }

  // The server's side of a connection to `host`, one of those given. The caller frees it.
  SSL* NewServer(const std::string& host) const;

 private:
  std::string certificate_pem_;
  std::map<std::string, TlsContext> servers_;
};

// What servers' certificates are verified against.
class TrustedRoots {
 public:
  // Both are PEM. Empty `roots` stands for the system's. Reads every file that TLS will need.
  TrustedRoots(std::string roots, const std::string& extra);

  const std::string& pem() const { return pem_; }

  // The client's side of a connection that succeeds only if the server proves to be `host`. The
  // caller frees it.
  Result<SSL*> NewClient(const std::string& host);

 private:
  std::string pem_;
  TlsContext context_;  // made on first use: parsing the roots takes tens of milliseconds
};

}  // namespace safehouse::gateway
