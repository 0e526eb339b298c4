#include "sandbox/launch/secrets/secret_store.h"

#include <charconv>

#include "lib/base/diagnostics.h"
#include "lib/base/file_edits.h"
#include "lib/base/format_line.h"
#include "lib/base/path_resolution.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/base/random.h"
#include "lib/policy/secret_binding.h"
#include "sandbox/launch/secrets/keyring.h"
#include "sandbox/launch/secrets/trusted_tools.h"
#include "sandbox/resolve/launch_history.h"
#include "sandbox/resolve/temporary_rules.h"

namespace safehouse {
namespace {

constexpr std::string_view kSecretFormatName = "safehouse-secret";
constexpr size_t kMaxSecretBytes = size_t{16} * 1024;
// Time enough to unlock a password manager.
constexpr int kSecretCommandSeconds = 120;

std::string FormatLine(int version) { return Cat(kSecretFormatName, " ", version, "\n"); }

std::string BytesOfHex(std::string_view hex) {
  std::string bytes;
  for (size_t at = 0; at + 1 < hex.size(); at += 2) {
    unsigned char byte = 0;
    std::from_chars(&hex[at], &hex[at] + 2, byte, 16);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

std::string Masked(std::string bytes, std::string_view pad) {
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<char>(bytes[i] ^ pad[i]);
  return bytes;
}

// The command runs unconfined, and any of its words may be a script.
Result<> RefuseFilesOfSessions(std::string_view command, const Evaluator& policy,
                               std::string_view state_directory) {
  for (std::string word : SplitList(command, ' ')) {
    std::erase_if(word, [](char letter) { return Contains(std::string_view("'\";()"), letter); });
    if (word.starts_with("$HOME/")) word.replace(0, word.find('/'), "~");
    const ResolvedPath file = ResolvePath(ExpandHome(word, policy.policy().home()));
    const auto is_exposed = [&](const std::string& path) {
      if (IsWithin(path, "/proc") || (IsWithin(path, "/dev") && !IsWithin(path, "/dev/shm")))
        return false;
      return GrantsOnHost(policy, v1::ACCESS_WRITE, path) ||
             !SessionMayHavePlaced(state_directory, path).empty();
    };
    // Python runs a folder too, whose times say nothing of the files in it.
    const bool is_folder = file.type == S_IFDIR && Contains(word, '/');
    const bool is_file = file.type == S_IFREG || file.type == S_IFIFO;
    if (!((is_file || is_folder) && is_exposed(file.path)) &&
        !(is_folder && WasEverWritable(state_directory, file.path)) &&
        std::ranges::none_of(file.links, is_exposed, &ResolvedPath::Hop::path))
      continue;
    return Fail(
        Cat("its command names ", word, ", which a session could have written"),
        "read that file, and have the command use a copy in a folder that no session can write");
  }
  return {};
}

Result<std::string> ValueFromSource(const v1::StoredSecret& secret, const Evaluator& policy,
                                    std::string_view state_directory) {
  if (secret.has_keyring_item()) {
    const std::string masked = BytesOfHex(TRY(ReadFromKeyring(secret.keyring_item())));
    if (masked.size() != secret.pad().size()) {
      return Fail("its item in the keyring was changed", "set the secret again");
    }
    return Masked(masked, secret.pad());
  }
  if (!secret.has_command()) return secret.value();
  TRY(RefuseFilesOfSessions(secret.command(), policy, state_directory));
  const ProcessOutput output = TRY(
      CaptureProcess(TrustedToolSpec({"/bin/sh", "-c", secret.command()}, policy, state_directory),
                     {.timeout_seconds = kSecretCommandSeconds, .output_limit = kMebibyte}));
  if (output.status == 0) return output.out;
  constexpr int kNotFound = 127;
  return Fail(Cat("its command exited with ", output.status, ": ", Trim(output.err).substr(0, 400)),
              output.status == kNotFound
                  ? "give the program's full path, since its PATH lacks each folder that a session "
                    "could ever write"
                  : "run the command that `safehouse secret list` shows, and mend it");
}

void ForgetKeyringItem(const Result<v1::StoredSecret>& old) {
  if (!old || !old->has_keyring_item() || RemoveFromKeyring(old->keyring_item())) return;
  PrintWarning(Cat("the keyring still has the item ", old->keyring_item()),
               "delete it there if you like; alone it reveals nothing");
}

}  // namespace

Result<std::string> CleanSecretValue(std::string_view typed) {
  const std::string_view value = Trim(WithoutByteOrderMark(typed));
  if (value.empty()) return Fail("the value is empty", "give the key or token itself");
  if (value.size() > kMaxSecretBytes) return Fail("the value is longer than 16 KiB");
  if (HasControlCharacter(value)) {
    return Fail("the value has several lines or a control character, which no header can carry",
                "give the key alone, on one line, in UTF-8");
  }
  return std::string(value);
}

Result<> KeepInKeyring(std::string_view value, v1::StoredSecret& secret) {
  std::string pad;
  while (pad.size() < value.size()) pad += BytesOfHex(RandomHex(64));
  pad.resize(value.size());
  // A new item each time, so that the old value stays whole until the new one is saved.
  const std::string item = Cat(secret.binding().name(), "-", RandomHex(6));
  TRY(PutInKeyring(item, ToHex(Masked(std::string(value), pad))));
  secret.set_keyring_item(item);
  secret.set_pad(pad);
  return {};
}

Result<std::string> FetchSecretValue(const v1::StoredSecret& secret, const Evaluator& policy,
                                     std::string_view state_directory) {
  Result<std::string> value = ValueFromSource(secret, policy, state_directory);
  if (value) value = CleanSecretValue(*value);
  if (value) return value;
  return Fail(Cat("cannot get the secret ", secret.binding().name(), ": ", value.error().cause),
              value.error().fix);
}

const v1::TeamSecret* FindTeamSecret(
    const google::protobuf::RepeatedPtrField<v1::TeamSecret>& offered, std::string_view name,
    std::string_view preferred) {
  const v1::TeamSecret* found = nullptr;
  for (const v1::TeamSecret& one : offered) {
    if (one.binding().name() == name && (found == nullptr || one.team() == preferred)) found = &one;
  }
  return found;
}

bool FollowsTeam(const v1::StoredSecret& stored, const v1::TeamSecret& offered) {
  if (stored.team() == offered.team()) return HasHostsOf(stored.binding(), offered.binding());
  return stored.binding().SerializeAsString() == offered.binding().SerializeAsString();
}

SecretStore::SecretStore(const Locations& locations)
    : directory_(JoinPath(locations.state_directory, "secrets")) {}

Strings SecretStore::Names() const {
  Strings names;
  if (const auto entries = ListDirectory(directory_)) {
    for (const DirectoryEntry& entry : *entries) {
      if (CheckSecretName(entry.name)) names.push_back(entry.name);
    }
  }
  std::sort(names.begin(), names.end());
  return names;
}

Result<v1::StoredSecret> SecretStore::Load(const std::string& name) const {
  TRY(CheckSecretName(name));
  const std::string path = JoinPath(directory_, name);
  const std::optional<std::string> bytes = TRY(ReadFileIfPresent(path));
  if (!bytes) {
    const std::string nearest = NearestName(name, Names());
    return Failure({Cat("there is no secret called ", name),
                    nearest.empty() ? Cat("add it with `safehouse secret set ", name, "`")
                                    : Cat("did you mean ", nearest, "?"),
                    ENOENT});
  }
  if (IsNewerFormat(*bytes, kSecretFormatName, 2)) {
    return Fail(Cat(path, " was written by a newer Safehouse"), "upgrade Safehouse");
  }
  v1::StoredSecret secret;
  if ((!bytes->starts_with(FormatLine(1)) && !bytes->starts_with(FormatLine(2))) ||
      !secret.ParseFromString(bytes->substr(FormatLine(1).size())) ||
      secret.binding().name() != name || secret.source_case() == v1::StoredSecret::SOURCE_NOT_SET) {
    return Fail(Cat(path, " is damaged"), Cat("run `safehouse secret set ", name, "` again"));
  }
  return secret;
}

Result<> SecretStore::Save(const v1::StoredSecret& secret) const {
  const std::string& name = secret.binding().name();
  const UniqueFd lock = TRY(LockDirectory(directory_));
  const Result<v1::StoredSecret> old = Load(name);
  const bool has_pairs = !secret.binding().allow().empty() || !secret.binding().deny().empty();
  TRY(WriteFileAtomically(JoinPath(directory_, name),
                          FormatLine(has_pairs ? 2 : 1) + secret.SerializeAsString()));
  if (old && old->keyring_item() != secret.keyring_item()) ForgetKeyringItem(old);
  return {};
}

Result<> SecretStore::Remove(const std::string& name) const {
  TRY(CheckSecretName(name));
  const UniqueFd lock = TRY(LockDirectory(directory_));
  const Result<v1::StoredSecret> old = Load(name);
  if (!old && old.error().system_code == ENOENT) return Failure(old.error());
  const std::string path = JoinPath(directory_, name);
  if (unlink(path.c_str()) != 0) return FailWithErrno("cannot remove", path);
  ForgetKeyringItem(old);
  return {};
}

}  // namespace safehouse
