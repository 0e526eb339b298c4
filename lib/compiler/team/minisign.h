#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "lib/base/result.h"

// Ed25519 keys and signatures in the file formats of minisign.
namespace safehouse {

struct PublicKey {
  std::string id;     // 8 bytes
  std::string bytes;  // 32

  // Takes the key's file, or its line of base64 alone.
  static Result<PublicKey> Parse(std::string_view text);

  std::string Base64() const;
  std::string IdText() const;  // as minisign prints it
  std::string FileText() const;

  // Fails unless this key made `signature_file` for `message`.
  Result<> Verify(std::string_view message, std::string_view signature_file) const;

  bool operator==(const PublicKey&) const = default;
};

// What deriving a key from a passphrase costs. The default is minisign's, and the most we accept.
struct ScryptCost {
  uint64_t operations = uint64_t{1} << 25;
  uint64_t memory = uint64_t{1} << 30;
};

class SecretKey {
 public:
  static Result<SecretKey> Generate();
  static Result<SecretKey> Parse(std::string_view file, std::string_view passphrase);
  static bool IsEncrypted(std::string_view file);
  static bool IsKeyFile(std::string_view content);

  PublicKey public_key() const;

  // Unencrypted if the passphrase is empty.
  Result<std::string> FileText(std::string_view passphrase, ScryptCost cost = {}) const;

  // The text of a .minisig file. `comment` is one line, and is signed too.
  std::string Sign(std::string_view message, std::string_view comment) const;

 private:
  std::string id_;
  std::string bytes_;  // the seed, then the public key
};

}  // namespace safehouse
