#include "lib/compiler/team/manifest.h"

#include <set>

#include "lib/base/format_line.h"
#include "lib/base/sha256.h"

namespace safehouse {
namespace {

constexpr std::string_view kManifestKind = "safehouse-team-set";
constexpr std::string_view kRotationKind = "safehouse-key-rotation";
constexpr std::string_view kRotationPrefix = "keys/rotation-";
constexpr size_t kMaxPathDepth = 4;
constexpr size_t kMaxPathBytes = 200;
constexpr size_t kDigestDigits = 64;

// Both signed formats begin alike. The kind keeps one from passing for the other.
struct SignedText {
  std::string team;
  int64_t version = 0;
  std::vector<std::string_view> body;
  int format = 1;
};

std::string SignedHeader(std::string_view kind, int format, std::string_view team,
                         int64_t version) {
  return Cat(kind, " ", format, "\nteam ", team, "\nversion ", version, "\n");
}

Result<SignedText> ParseSignedText(std::string_view kind, std::string_view text) {
  const std::vector<std::string_view> lines = SplitLines(text);
  if (lines.empty() || !lines[0].starts_with(Cat(kind, " "))) return Fail(Cat("it is no ", kind));
  const int newest = kind == kManifestKind ? 2 : 1;
  if (IsNewerFormat(lines[0], kind, newest))
    return Fail("it is in a newer format", kUpgradeSafehouse);
  const int format = lines[0] == Cat(kind, " 1") ? 1 : newest;
  if (lines[0] != Cat(kind, " ", format)) return Fail("its header is damaged", kSignAgain);
  if (lines.size() < 4 || !lines[1].starts_with("team ") || !lines[2].starts_with("version ")) {
    return Fail("it is cut short");
  }
  SignedText parsed{std::string(lines[1].substr(5)),
                    ParseInteger(lines[2].substr(8)).value_or(0),
                    {lines.begin() + 3, lines.end()},
                    format};
  if (!IsPlainName(parsed.team) || parsed.version < 1) {
    return Fail("its header is damaged", kSignAgain);
  }
  return parsed;
}

std::string WithUnixLineEnds(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  for (const char byte : text) {
    while (byte == '\n' && result.ends_with('\r')) result.pop_back();
    result += byte;
  }
  return result;
}

}  // namespace

bool IsHiddenPath(std::string_view path) {
  const auto names = Split(path, '/');
  return !Contains(names, "..") &&
         std::ranges::any_of(names, [](auto name) { return name.starts_with('.'); });
}

Result<> CheckSetPath(std::string_view path) {
  const auto names = Split(path, '/');
  const bool is_plain = std::ranges::all_of(
      names, [](std::string_view name) { return IsAsciiWord(name, "._-") && name[0] != '.'; });
  if (is_plain && !names.empty() && names.size() <= kMaxPathDepth && path.size() <= kMaxPathBytes) {
    return {};
  }
  return Fail(Cat("`", path.substr(0, kMaxPathBytes), "` cannot be a path in a set"),
              "use letters, digits, `.`, `-` and `_`, at most four levels deep, and no `..`");
}

Result<> SetBudget::Admit(std::string_view path, size_t size) {
  TRY(CheckSetPath(path));
  if (size > kMaxPolicyBytes) {
    return Fail(Cat(path, " is too large: the limit is 1 MiB"), "keep only policies in the set");
  }
  bytes_ += size;
  if (++files_ <= kMaxSetFiles && bytes_ <= kMaxSetBytes) return {};
  return Fail(Cat("the set is too large: the limits are ", kMaxSetFiles, " files and 4 MiB"),
              "keep the set in a directory of its own");
}

Result<SetFiles> FilesOf(const v1::FetchedSet& set) {
  SetBudget budget;
  SetFiles files;
  std::set<std::string> folded;
  for (const v1::FetchedSet::File& file : set.files()) {
    TRY(budget.Admit(file.path(), file.content().size()));
    if (!folded.insert(ToLower(file.path())).second) {
      return Fail(Cat(file.path(), " is in the set twice, letter case aside"), "rename one");
    }
    files.emplace(file.path(), WithUnixLineEnds(file.content()));
  }
  return files;
}

Manifest Manifest::Of(const TeamSet& set, const SetFiles& files) {
  Manifest manifest{set.name, set.version, {}, set.is_second_format ? 2 : 1};
  for (const auto& [path, content] : files) {
    if (path != kManifestName && path != kSignatureName)
      manifest.digests[path] = Sha256Hex(content);
  }
  return manifest;
}

Result<Manifest> Manifest::Parse(std::string_view text) {
  const SignedText parsed = TRY(Explained(ParseSignedText(kManifestKind, text), kManifestName));
  Manifest manifest{parsed.team, parsed.version, {}, parsed.format};
  SetBudget budget;
  for (const std::string_view line : parsed.body) {
    if (line.find("  ") != kDigestDigits)
      return Fail(Cat(kManifestName, ": it is cut short or damaged"));
    const std::string_view path = line.substr(kDigestDigits + 2);
    TRY(Explained(budget.Admit(path, 0), kManifestName));
    manifest.digests.emplace(path, line.substr(0, kDigestDigits));
  }
  return manifest;
}

std::string Manifest::Text() const {
  std::string text = SignedHeader(kManifestKind, format, team, version);
  for (const auto& [path, digest] : digests) text += Cat(digest, "  ", path, "\n");
  return text;
}

bool KeyRotation::IsPath(std::string_view path) {
  return path.starts_with(kRotationPrefix) && !path.ends_with(kSignatureSuffix);
}

Result<KeyRotation> KeyRotation::Parse(std::string_view text) {
  const SignedText parsed = TRY(ParseSignedText(kRotationKind, text));
  if (parsed.body.size() != 1 || !parsed.body[0].starts_with("key ")) return Fail("it has no key");
  const PublicKey key = TRY(PublicKey::Parse(parsed.body[0].substr(4)));
  return KeyRotation{parsed.team, parsed.version, key};
}

std::string KeyRotation::Path() const { return Cat(kRotationPrefix, version); }

std::string KeyRotation::Text() const {
  return Cat(SignedHeader(kRotationKind, 1, team, version), "key ", successor.Base64(), "\n");
}

}  // namespace safehouse
