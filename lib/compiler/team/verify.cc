#include "lib/compiler/team/verify.h"

#include "lib/base/sha256.h"

namespace safehouse {
namespace {

Result<std::string_view> FileIn(const SetFiles& files, std::string_view path) {
  const auto found = files.find(path);
  if (found == files.end()) return Fail(Cat(path, " is missing"), kSignAgain);
  return found->second;
}

Result<PublicKey> FollowRotations(const SetFiles& files, const Manifest& manifest,
                                  const SetTrust& trust) {
  PublicKey key = trust.key;
  for (const KeyRotation& rotation : TRY(ListRotations(files))) {
    // A statement from before the set in force is spent: replaying it must not revive a key.
    if (rotation.team != manifest.team || rotation.version <= trust.version ||
        rotation.version > manifest.version) {
      continue;
    }
    const std::string_view signature = TRY(FileIn(files, Cat(rotation.Path(), kSignatureSuffix)));
    if (key.Verify(rotation.Text(), signature)) key = rotation.successor;
  }
  return key;
}

Result<> CheckContents(const SetFiles& files, const Manifest& manifest) {
  for (const auto& [path, digest] : manifest.digests) {
    if (!files.contains(path)) return Fail(Cat(path, " was removed after signing"), kSignAgain);
    if (Sha256Hex(files.at(path)) != digest) {
      return Fail(Cat(path, " was changed or cut short after signing"), kSignAgain);
    }
  }
  for (const auto& [path, content] : files) {
    if (path != kManifestName && path != kSignatureName && !manifest.digests.contains(path)) {
      return Fail(Cat(path, " was added after signing"), kSignAgain);
    }
  }
  return {};
}

Result<> CheckSuccession(const Manifest& manifest, std::string_view sha256, const SetTrust& trust) {
  constexpr const char* kRaise = "whoever keeps the set has to raise `version` and sign it again";
  if (!trust.team.empty() && manifest.team != trust.team) {
    return Fail(Cat("it is the set of team ", manifest.team, ", not ", trust.team),
                "check the source");
  }
  if (manifest.version < trust.version) {
    return Fail(Cat("version ", manifest.version, " is older than version ", trust.version),
                kRaise);
  }
  if (manifest.version == trust.version && sha256 != trust.manifest_sha256) {
    return Fail(Cat("it has changed but is still version ", trust.version), kRaise);
  }
  return {};
}

}  // namespace

Result<std::vector<KeyRotation>> ListRotations(const SetFiles& files) {
  std::vector<KeyRotation> rotations;
  for (const auto& [path, content] : files) {
    if (!KeyRotation::IsPath(path)) continue;
    Result<KeyRotation> rotation = KeyRotation::Parse(content);
    if (!rotation) return Fail(Cat(path, ": ", rotation.error().cause), "restore the file");
    rotations.push_back(std::move(*rotation));
  }
  std::ranges::sort(rotations, {}, &KeyRotation::version);
  return rotations;
}

Result<VerifiedSet> VerifySet(const v1::FetchedSet& fetched, const SetTrust& trust) {
  const SetFiles files = TRY(FilesOf(fetched));
  const std::string_view text = TRY(FileIn(files, kManifestName));
  const std::string_view signature = TRY(FileIn(files, kSignatureName));
  const Manifest manifest = TRY(Manifest::Parse(text));
  VerifiedSet verified{nullptr, TRY(FollowRotations(files, manifest, trust)), Sha256Hex(text)};
  if (const Result<> signed_by_key = verified.key.Verify(text, signature); !signed_by_key) {
    return Fail(Cat(kManifestName, ": ", signed_by_key.error().cause),
                "check the key and the source with whoever keeps the set");
  }
  TRY(CheckSuccession(manifest, verified.manifest_sha256, trust));
  TRY(CheckContents(files, manifest));
  TRY(Explained(CheckOwnVersionSuffices(files), "version ", manifest.version));
  verified.set = std::make_shared<const TeamSet>(TRY(ReadTeamSet(files)));
  if (verified.set->name != manifest.team || verified.set->version != manifest.version) {
    return Fail("team.toml and the manifest disagree on the name or version", kSignAgain);
  }
  return verified;
}

}  // namespace safehouse
