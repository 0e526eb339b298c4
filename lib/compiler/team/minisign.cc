#include "lib/compiler/team/minisign.h"

#include <sodium.h>

#include "lib/base/base64.h"
#include "lib/base/strings.h"

namespace safehouse {
namespace {

constexpr std::string_view kUntrusted = "untrusted comment: ";
constexpr std::string_view kTrusted = "trusted comment: ";
constexpr std::string_view kPlainAlgorithm = "Ed";
constexpr std::string_view kPrehashedAlgorithm = "ED";
constexpr size_t kIdBytes = 8;
constexpr size_t kSaltBytes = crypto_pwhash_scryptsalsa208sha256_SALTBYTES;
constexpr size_t kChecksumBytes = 32;
// A secret key: three two-letter algorithms, the salt, two costs, and then the sealed part.
constexpr size_t kSaltAt = 6;
constexpr size_t kCostsAt = kSaltAt + kSaltBytes;
constexpr size_t kSealedAt = kCostsAt + 16;
constexpr size_t kSealedBytes = kIdBytes + crypto_sign_SECRETKEYBYTES + kChecksumBytes;

const unsigned char* In(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}
unsigned char* Out(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }

Result<> StartSodium() {
  if (sodium_init() >= 0) return {};
  return Fail("cannot start libsodium", "check that the system has a source of randomness");
}

// Empty unless `text` is the base64 of exactly `size` bytes.
std::string DecodeExactly(std::string_view text, size_t size) {
  std::string bytes = FromBase64(text);
  return bytes.size() == size ? bytes : std::string();
}

// Without blank lines and the untrusted comment.
std::vector<std::string_view> SignificantLines(std::string_view text) {
  std::vector<std::string_view> lines = SplitLines(text);
  std::erase_if(lines, [](std::string_view line) {
    return Trim(line).empty() || line.starts_with(kUntrusted);
  });
  return lines;
}

std::string DecodeKey(std::string_view text, size_t size) {
  const auto lines = SignificantLines(text);
  std::string bytes = lines.size() == 1 ? DecodeExactly(lines[0], size) : "";
  return bytes.starts_with(kPlainAlgorithm) ? bytes : std::string();
}

std::string Blake2b(std::string_view message, size_t size) {
  std::string digest(size, '\0');
  crypto_generichash(Out(digest), size, In(message), message.size(), nullptr, 0);
  return digest;
}

std::string RandomBytes(size_t size) {
  std::string bytes(size, '\0');
  randombytes_buf(bytes.data(), size);
  return bytes;
}

std::string KeyIdText(std::string_view id) {
  std::string text = ToHex(std::string(id.rbegin(), id.rend()));
  for (char& digit : text) digit = digit >= 'a' ? static_cast<char>(digit - 'a' + 'A') : digit;
  return text;
}

std::string LittleEndian(uint64_t number) {
  std::string bytes;
  for (int shift = 0; shift < 64; shift += 8) bytes += static_cast<char>(number >> shift);
  return bytes;
}

uint64_t FromLittleEndian(std::string_view bytes) {
  uint64_t number = 0;
  for (size_t at = 8; at-- > 0;) number = number << 8 | In(bytes)[at];
  return number;
}

// Seals or unseals, since it is an exclusive or.
Result<> ApplyPassphrase(std::string& key, std::string_view passphrase) {
  const ScryptCost cost{FromLittleEndian(key.substr(kCostsAt)),
                        FromLittleEndian(key.substr(kCostsAt + 8))};
  std::string stream(kSealedBytes, '\0');
  if (cost.operations > ScryptCost().operations || cost.memory > ScryptCost().memory ||
      crypto_pwhash_scryptsalsa208sha256(Out(stream), stream.size(), passphrase.data(),
                                         passphrase.size(), In(key) + kSaltAt, cost.operations,
                                         static_cast<size_t>(cost.memory)) != 0) {
    return Fail("cannot derive a key from the passphrase", "it takes 1 GiB of free memory");
  }
  for (size_t at = 0; at < kSealedBytes; ++at) Out(key)[kSealedAt + at] ^= In(stream)[at];
  return {};
}

}  // namespace

Result<PublicKey> PublicKey::Parse(std::string_view text) {
  TRY(StartSodium());
  const std::string key = DecodeKey(text, 2 + kIdBytes + crypto_sign_PUBLICKEYBYTES);
  if (!key.empty()) return PublicKey{key.substr(2, kIdBytes), key.substr(2 + kIdBytes)};
  return Fail(SecretKey::IsKeyFile(text) ? "that is a secret key, which only the signer should have"
                                         : "that is no minisign public key",
              "use the KEY.pub that `safehouse team keygen KEY` wrote");
}

std::string PublicKey::Base64() const { return ToBase64(Cat(kPlainAlgorithm, id, bytes)); }

std::string PublicKey::IdText() const { return KeyIdText(id); }

std::string PublicKey::FileText() const {
  return Cat(kUntrusted, "minisign public key ", IdText(), "\n", Base64(), "\n");
}

Result<> PublicKey::Verify(std::string_view message, std::string_view signature_file) const {
  const auto lines = SignificantLines(signature_file);
  const bool complete = lines.size() == 3 && lines[1].starts_with(kTrusted);
  const std::string first =
      complete ? DecodeExactly(lines[0], 2 + kIdBytes + crypto_sign_BYTES) : "";
  const std::string second = complete ? DecodeExactly(lines[2], crypto_sign_BYTES) : "";
  const bool prehashed = first.starts_with(kPrehashedAlgorithm);
  if (second.empty() || (!prehashed && !first.starts_with(kPlainAlgorithm))) {
    return Fail("the signature is cut short or is not minisign's");
  }
  if (const std::string signer = first.substr(2, kIdBytes); signer != id) {
    return Fail(Cat("it is signed by key ", KeyIdText(signer), ", not by the key ", IdText()));
  }
  const auto holds = [&](std::string_view signature, std::string_view text) {
    return crypto_sign_verify_detached(In(signature), In(text), text.size(), In(bytes)) == 0;
  };
  const std::string signature = first.substr(2 + kIdBytes);
  if (holds(signature, prehashed ? Blake2b(message, crypto_generichash_BYTES_MAX) : message) &&
      holds(second, Cat(signature, lines[1].substr(kTrusted.size())))) {
    return {};
  }
  return Fail("the signature does not match what it signs");
}

Result<SecretKey> SecretKey::Generate() {
  TRY(StartSodium());
  SecretKey key;
  key.id_ = RandomBytes(kIdBytes);
  key.bytes_.resize(crypto_sign_SECRETKEYBYTES);
  std::string unused(crypto_sign_PUBLICKEYBYTES, '\0');
  crypto_sign_keypair(Out(unused), Out(key.bytes_));
  return key;
}

bool SecretKey::IsKeyFile(std::string_view content) {
  return !DecodeKey(content, kSealedAt + kSealedBytes).empty();
}

bool SecretKey::IsEncrypted(std::string_view file) {
  return DecodeKey(file, kSealedAt + kSealedBytes).starts_with("EdSc");
}

Result<SecretKey> SecretKey::Parse(std::string_view file, std::string_view passphrase) {
  TRY(StartSodium());
  std::string stored = DecodeKey(file, kSealedAt + kSealedBytes);
  if (stored.empty()) {
    return Fail("that is no minisign secret key", "pass KEY, not KEY.pub, from `team keygen KEY`");
  }
  if (IsEncrypted(file)) TRY(ApplyPassphrase(stored, passphrase));
  SecretKey key;
  key.id_ = stored.substr(kSealedAt, kIdBytes);
  key.bytes_ = stored.substr(kSealedAt + kIdBytes, crypto_sign_SECRETKEYBYTES);
  // minisign leaves the checksum of an unencrypted key empty, so the two halves are compared.
  std::string derived_public(crypto_sign_PUBLICKEYBYTES, '\0');
  std::string derived(crypto_sign_SECRETKEYBYTES, '\0');
  crypto_sign_seed_keypair(Out(derived_public), Out(derived), In(key.bytes_));
  if (derived == key.bytes_) return key;
  if (IsEncrypted(file)) return Fail("wrong passphrase for the key", "try again");
  return Fail("the secret key is damaged", "restore it from a backup");
}

PublicKey SecretKey::public_key() const { return {id_, bytes_.substr(crypto_sign_SEEDBYTES)}; }

Result<std::string> SecretKey::FileText(std::string_view passphrase, ScryptCost cost) const {
  const bool seals = !passphrase.empty();
  std::string stored = seals ? Cat("EdScB2", RandomBytes(kSaltBytes), LittleEndian(cost.operations),
                                   LittleEndian(cost.memory))
                             : Cat("Ed", '\0', '\0', "B2", std::string(kSaltBytes + 16, '\0'));
  stored += Cat(id_, bytes_, Blake2b(Cat(kPlainAlgorithm, id_, bytes_), kChecksumBytes));
  if (seals) TRY(ApplyPassphrase(stored, passphrase));
  return Cat(kUntrusted, "minisign ", seals ? "encrypted " : "", "secret key\n", ToBase64(stored),
             "\n");
}

std::string SecretKey::Sign(std::string_view message, std::string_view comment) const {
  const auto sign = [&](std::string_view text) {
    std::string signature(crypto_sign_BYTES, '\0');
    crypto_sign_detached(Out(signature), nullptr, In(text), text.size(), In(bytes_));
    return signature;
  };
  const std::string signature = sign(Blake2b(message, crypto_generichash_BYTES_MAX));
  return Cat(kUntrusted, "signature from safehouse team sign\n",
             ToBase64(Cat(kPrehashedAlgorithm, id_, signature)), "\n", kTrusted, comment, "\n",
             ToBase64(sign(Cat(signature, comment))), "\n");
}

}  // namespace safehouse
