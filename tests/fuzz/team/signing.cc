#include "lib/base/paths.h"
#include "lib/compiler/team/manifest.h"
#include "lib/compiler/team/verify.h"
#include "tests/fuzz/fuzz.h"

namespace safehouse {
namespace {

FUZZ_CHECK(Keys) {
  if (const auto key = PublicKey::Parse(bytes)) {
    REQUIRE(PublicKey::Parse(key->FileText()).value() == *key);
  }
  // Opening an encrypted key is slow on purpose.
  if (SecretKey::IsEncrypted(bytes)) return;
  if (const auto key = SecretKey::Parse(bytes, "")) {
    REQUIRE(SecretKey::Parse(key->FileText("").value(), "")->public_key() == key->public_key());
  }
}

FUZZ_CHECK(Signature) {
  // The seed's signature has this key's id, and is of other text.
  static const PublicKey key =
      PublicKey::Parse("RWTMIQMRQgenWCu+Q7VQFHalAeJYHRqHKn7NHax2qO5awo2Yb5fees6o").value();
  REQUIRE(!key.Verify("never signed", bytes));
}

FUZZ_CHECK(Manifest) {
  if (const auto manifest = Manifest::Parse(bytes)) {
    REQUIRE(Manifest::Parse(manifest->Text()).value().digests == manifest->digests);
    for (const auto& [path, digest] : manifest->digests) {
      REQUIRE(NormalizePath(path) == "/" + path && !IsHiddenPath(path));
    }
  }
  if (const auto rotation = KeyRotation::Parse(bytes)) {
    REQUIRE(KeyRotation::Parse(rotation->Text()).value().Text() == rotation->Text());
  }
}

// A set, as names and contents between NUL bytes, that the member's key never signed.
FUZZ_CHECK(UnsignedSet) {
  static const PublicKey key = SecretKey::Generate().value().public_key();
  const std::vector<std::string_view> pieces = Split(bytes, '\0');
  v1::FetchedSet set;
  for (size_t at = 1; at < pieces.size(); at += 2) {
    v1::FetchedSet::File& file = *set.add_files();
    file.set_path(std::string(pieces[at - 1]));
    file.set_content(std::string(pieces[at]));
  }
  REQUIRE(!VerifySet(set, {key}));
}

}  // namespace
}  // namespace safehouse
