#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lib/compiler/team/manifest.h"

namespace safehouse {

// What a member already believes.
struct SetTrust {
  PublicKey key;
  std::string team;     // empty when joining
  int64_t version = 0;  // of the set in force
  std::string manifest_sha256;
};

struct VerifiedSet {
  std::shared_ptr<const TeamSet> set;
  PublicKey key;  // after the set's rotations
  std::string manifest_sha256;
};

// Takes a set whole or not at all. Nothing in it is parsed as policy before the signature holds.
Result<VerifiedSet> VerifySet(const v1::FetchedSet& fetched, const SetTrust& trust);

// The rotations among `files`, unverified, oldest first.
Result<std::vector<KeyRotation>> ListRotations(const SetFiles& files);

}  // namespace safehouse
