#include "cli/team/helper/authoring.h"

#include "cli/team/helper/check.h"
#include "cli/team/helper/fetch.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/compiler/catalogue.h"
#include "lib/compiler/plan.h"
#include "lib/compiler/team/verify.h"

namespace safehouse {
namespace {

// A set as it lies in its author's directory.
struct Draft {
  std::string directory;
  v1::FetchedSet fetched;
  SetFiles files;
  std::shared_ptr<const TeamSet> set;
  std::optional<Manifest> last_signed;
};

Result<Draft> ReadDraft(const std::string& directory) {
  auto files = TRY(ReadSetDirectory(directory));
  Draft draft{directory, std::move(files)};
  draft.files = TRY(FilesOf(draft.fetched));
  for (const auto& [path, content] : draft.files) {
    if (!SecretKey::IsKeyFile(content)) continue;
    return Fail(Cat(JoinPath(directory, path), " is a secret key, and would be published"),
                "move it out of the set's directory");
  }
  draft.set = std::make_shared<const TeamSet>(TRY(ReadTeamSet(draft.files, directory)));
  if (const auto old = draft.files.find(kManifestName); old != draft.files.end()) {
    if (Result<Manifest> parsed = Manifest::Parse(old->second)) draft.last_signed = *parsed;
  }
  return draft;
}

Result<> WriteSigned(const Draft& draft, std::string_view name, std::string_view text,
                     const SecretKey& key) {
  const std::string path = JoinPath(draft.directory, name);
  TRY(MakeDirectories(std::string(ParentOf(path)), 0755));
  TRY(WriteFileAtomically(path, text, 0644));
  return WriteFileAtomically(Cat(path, kSignatureSuffix),
                             key.Sign(text, Cat("safehouse team ", draft.set->Stamp())), 0644);
}

// The key that members expect: the latest successor, or else whichever signed last.
bool IsExpectedSigner(const Draft& draft, const PublicKey& key, int64_t up_to_version) {
  auto rotations = ListRotations(draft.files).value_or(std::vector<KeyRotation>());
  std::erase_if(rotations, [&](const KeyRotation& r) { return r.version > up_to_version; });
  if (!rotations.empty()) return rotations.back().successor == key;
  const auto signature = draft.files.find(kSignatureName);
  return !draft.last_signed || signature == draft.files.end() ||
         key.Verify(draft.files.find(kManifestName)->second, signature->second).has_value();
}

Result<> Rotate(const Draft& draft, const SecretKey& key, const PublicKey& successor,
                v1::SignResponse& response) {
  const TeamSet& set = *draft.set;
  if (draft.last_signed && set.version <= draft.last_signed->version) {
    return Fail(Cat("version ", draft.last_signed->version, " is signed already"),
                "raise `version` in team.toml first: the new key takes over from there");
  }
  if (!IsExpectedSigner(draft, key.public_key(), set.version - 1)) {
    return Fail("--key is not the key that signed this set so far",
                "give the old secret key as --key, and the new public key as --to");
  }
  const KeyRotation rotation{set.name, set.version, successor};
  response.set_key_id(successor.IdText());
  response.add_files(rotation.Path());
  return WriteSigned(draft, rotation.Path(), rotation.Text(), key);
}

Result<> WarnOfOpenDoors(const TeamSet& set, v1::SignResponse& response) {
  if (set.locked.statements.empty()) return {};
  const Catalogue& catalogue = *TRY(Catalogue::Get());
  Strings doors;
  for (const BuiltInModule& module : catalogue.modules()) {
    const auto forbids = [&](const Statement& statement) {
      return statement.key() == Key::kForbid && catalogue.Find(statement.value) == &module;
    };
    if (!module.leaves_sandbox.empty() &&
        std::none_of(set.locked.statements.begin(), set.locked.statements.end(), forbids)) {
      doors.push_back(module.name);
    }
  }
  if (doors.empty()) return {};
  *response.add_warnings() =
      MakeNotice(Cat("members may still enable what leads out of the sandbox: ", Join(doors, ", ")),
                 "list those that your team can do without under [locked] forbid");
  return {};
}

Result<> SignWhole(const Draft& draft, const SecretKey& key, v1::SignResponse& response) {
  const v1::CheckResponse checked = CheckTeamSet(draft.set);
  if (!checked.errors().empty()) return Fail(checked.errors(0).text(), checked.errors(0).fix());
  *response.mutable_warnings() = checked.warnings();
  const Manifest manifest = Manifest::Of(*draft.set, draft.files);
  if (manifest.digests.size() + 2 > kMaxSetFiles) {
    return Fail("the set has no room left for its manifest", "remove some files");
  }
  const auto& last = draft.last_signed;
  if (last && manifest.version <= last->version && manifest.Text() != last->Text()) {
    *response.add_warnings() =
        MakeNotice(Cat("members who have version ", last->version, " will refuse this set"),
                   "raise `version` in team.toml and sign again");
  }
  if (!IsExpectedSigner(draft, key.public_key(), manifest.version)) {
    *response.add_warnings() =
        MakeNotice("members expect another key, and will refuse this set",
                   "sign with that key, or see `safehouse team rotate --help`");
  }
  TRY(WarnOfOpenDoors(*draft.set, response));
  response.set_key_id(key.public_key().IdText());
  for (const auto& entry : manifest.digests) response.add_files(entry.first);
  return WriteSigned(draft, kManifestName, manifest.Text(), key);
}

}  // namespace

Result<v1::KeyFiles> MakeKeyFiles(const v1::MakeKeyRequest& request) {
  const SecretKey key = TRY(SecretKey::Generate());
  v1::KeyFiles files;
  files.set_secret_key(TRY(key.FileText(request.passphrase())));
  files.set_public_key(key.public_key().FileText());
  files.set_key_id(key.public_key().IdText());
  return files;
}

Result<v1::SignResponse> SignDirectory(const v1::SignRequest& request) {
  const Draft draft = TRY(ReadDraft(request.directory()));
  v1::SignResponse response;
  if (SecretKey::IsEncrypted(request.secret_key()) && request.passphrase().empty()) {
    response.set_needs_passphrase(true);
    return response;
  }
  const SecretKey key = TRY(SecretKey::Parse(request.secret_key(), request.passphrase()));
  response.set_team(draft.set->name);
  response.set_version(draft.set->version);
  if (request.successor().empty()) {
    TRY(SignWhole(draft, key, response));
  } else {
    const PublicKey successor = TRY(PublicKey::Parse(request.successor()));
    TRY(Rotate(draft, key, successor, response));
  }
  return response;
}

}  // namespace safehouse
