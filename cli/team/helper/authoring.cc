#include "cli/team/helper/check.h"
#include "cli/team/helper/fetch.h"
#include "lib/base/file_edits.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/compiler/catalogue.h"
#include "lib/compiler/team/verify.h"
#include "lib/term/command.h"
#include "lib/term/output.h"

namespace safehouse {
namespace {

// A set as it lies in its author's directory.
struct Draft {
  std::string directory;
  v1::FetchedSet fetched;
  SetFiles files;
  std::shared_ptr<const TeamSet> set;
  std::optional<Manifest> last_signed;
  UniqueFd lock;  // a manifest and its signature must come from the same command
};

Result<Draft> ReadDraft(const std::string& name) {
  const std::string directory = TRY(RealPath(name));
  UniqueFd lock = TRY(LockDirectory(directory));
  Draft draft{.directory = directory, .lock = std::move(lock)};
  draft.fetched = TRY(ReadSetDirectory(directory));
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

Result<std::string> AskPassphrase() {
  if (isatty(STDIN_FILENO) != 0) return PromptHidden("Passphrase of the key");
  const std::string input = TRY(ReadAll(STDIN_FILENO, 4096));
  return input.substr(0, input.find_first_of("\r\n"));
}

Result<SecretKey> ReadSecretKey(const Arguments& arguments) {
  const std::optional<std::string> path = arguments.Last("key");
  if (!path)
    return Fail("signing needs the secret key", "add --key KEY; `team keygen KEY` makes one");
  const std::string text = TRY(ReadFile(*path));
  if (!SecretKey::IsEncrypted(text)) return SecretKey::Parse(text, "");
  const std::string passphrase = TRY(AskPassphrase());
  if (!passphrase.empty()) return SecretKey::Parse(text, passphrase);
  return Fail("the key has a passphrase", "type it on a terminal, or pipe it to standard input");
}

JsonObject SigningAsJson(const TeamSet& set, const PublicKey& key, const Strings& files) {
  JsonObject json;
  json.Text("name", set.name).Number("version", set.version);
  return json.Text("key_id", key.IdText()).Texts("files", files);
}

Result<int> RunTeamRotate(const Arguments& arguments) {
  const std::optional<std::string> file = arguments.Last("to");
  if (!file) return Fail("rotating needs the new public key", "add --to NEW.pub");
  const PublicKey successor = TRY(ReadFile(*file).and_then(PublicKey::Parse));
  const SecretKey key = TRY(ReadSecretKey(arguments));
  const Draft draft = TRY(ReadDraft(arguments.operands[0]));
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
  TRY(WriteSigned(draft, rotation.Path(), rotation.Text(), key));
  return Report(arguments, SigningAsJson(set, successor, {rotation.Path()}),
                Cat("key ", successor.IdText(), " takes over from version ", set.version,
                    "\nnow sign with it: safehouse team sign ", ShellQuote(arguments.operands[0]),
                    " --key NEW"));
}

Result<> WarnOfOpenDoors(const TeamSet& set) {
  if (set.locked.statements.empty()) return {};
  const Catalogue& catalogue = *TRY(Catalogue::Get());
  Strings doors;
  for (const BuiltInModule& module : catalogue.modules()) {
    const auto forbids = [&](const Statement& statement) {
      return statement.key() == Key::kForbid && catalogue.Find(statement.value) == &module;
    };
    if (!module.leaves_sandbox.empty() && std::ranges::none_of(set.locked.statements, forbids)) {
      doors.push_back(module.name);
    }
  }
  if (doors.empty()) return {};
  PrintWarning(Cat("members may still enable what leads out of the sandbox: ", Join(doors, ", ")),
               "list those that your team can do without under [locked] forbid");
  return {};
}

Result<int> RunTeamSign(const Arguments& arguments) {
  const SecretKey key = TRY(ReadSecretKey(arguments));
  const Draft draft = TRY(ReadDraft(arguments.operands[0]));
  const v1::CheckResponse checked = CheckTeamSet(draft.set);
  if (!checked.errors().empty()) return Fail(checked.errors(0).text(), checked.errors(0).fix());
  PrintNotices(checked.warnings());
  const Manifest manifest = Manifest::Of(*draft.set, draft.files);
  if (manifest.digests.size() + 2 > kMaxSetFiles) {
    return Fail("the set has no room left for its manifest", "remove some files");
  }
  const auto& last = draft.last_signed;
  if (last && manifest.version <= last->version && manifest.Text() != last->Text()) {
    PrintWarning(Cat("members who have version ", last->version, " will refuse this set"),
                 "raise `version` in team.toml and sign again");
  }
  if (!IsExpectedSigner(draft, key.public_key(), manifest.version)) {
    PrintWarning("members expect another key, and will refuse this set",
                 "sign with that key, or see `safehouse team rotate --help`");
  }
  TRY(WarnOfOpenDoors(*draft.set));
  if (const std::string obstacle = ObstacleInContainer(draft.set); !obstacle.empty()) {
    PrintWarning(Cat("this set cannot run in a default container: ", obstacle),
                 "start containers as the manual's page on CI shows");
  }
  TRY(WriteSigned(draft, kManifestName, manifest.Text(), key));
  Strings files;
  for (const auto& entry : manifest.digests) files.push_back(entry.first);
  return Report(arguments, SigningAsJson(*draft.set, key.public_key(), files),
                Cat("signed ", draft.set->name, " version ", manifest.version, " with key ",
                    key.public_key().IdText(), "\npublish: team.manifest, team.manifest.minisig, ",
                    Join(files, ", ")));
}

Result<std::string> ChoosePassphrase(const Arguments& arguments) {
  if (isatty(STDIN_FILENO) == 0 || arguments.Has("no-passphrase")) return "";
  std::string passphrase = TRY(PromptHidden("Passphrase for the key (empty for none)"));
  if (passphrase.empty() || TRY(PromptHidden("Once more")) == passphrase) return passphrase;
  return Fail("the passphrases differ; no key was made", "try again");
}

Result<int> RunTeamKeygen(const Arguments& arguments) {
  const std::string& secret = arguments.operands[0];
  const std::string published = secret + ".pub";
  for (const std::string& path : {secret, published}) {
    if (FileType(path) != 0) return Fail(Cat(path, " exists already"), "choose another name");
  }
  const std::string passphrase = TRY(ChoosePassphrase(arguments));
  const SecretKey key = TRY(SecretKey::Generate());
  const std::string text = TRY(key.FileText(passphrase));
  TRY(CreateNewFile(secret, text, 0600));
  TRY(CreateNewFile(published, key.public_key().FileText(), 0644));
  JsonObject json;
  json.Text("key_id", key.public_key().IdText()).Text("secret_key", secret);
  json.Text("public_key", published).Bool("encrypted", !passphrase.empty());
  const std::string table =
      FormatColumns({{Cat("  ", Printable(secret)),
                      Cat("signs sets", passphrase.empty() ? ", with no passphrase" : "",
                          ": keep it where no session can read it")},
                     {Cat("  ", Printable(published)), "give this to the members"}});
  return Report(arguments, json, Cat("made key ", key.public_key().IdText(), "\n", table));
}

const CommandHandler kTeamKeygenCommand("team keygen", RunTeamKeygen);
const CommandHandler kTeamSignCommand("team sign", RunTeamSign);
const CommandHandler kTeamRotateCommand("team rotate", RunTeamRotate);

}  // namespace
}  // namespace safehouse
