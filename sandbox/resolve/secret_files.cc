#include "sandbox/resolve/secret_files.h"

#include <array>

#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/policy/features.h"
#include "lib/policy/pattern.h"
#include "lib/policy/rules.h"
#include "lib/policy/secret_content.h"

namespace safehouse {
namespace {

constexpr size_t kBytesJudged = 65536;
// A service account's key has about 2 KiB, and a kubeconfig 6 KiB for each cluster.
constexpr size_t kLargestCredential = 32768;

// Each list has a space between its patterns.
constexpr std::string_view kBroadPatterns = "*.json *.yaml *.yml *.conf *_key *key*.txt *.asc";
// These exist to hold a secret, in whatever form.
constexpr std::string_view kStoreNames =
    "*.p12 *.pfx *.jks *.keystore *.kdbx *.keytab *.tfstate *.tfstate*.backup .vault*pass* "
    ".htpasswd *.secret *kubeconfig secrets.*";
constexpr std::string_view kSecretWords =
    "*pass *pwd *_pw *secret* *password* *passwd* *_token_* *apikey* *api_key* *dsn *salt *_pat "
    "*webhook* *connection*string* *conn_str*";
// The value says where a secret is, or how it is used.
constexpr std::string_view kHarmlessWords =
    "*file *path *dir *name *_id *length *enabled *type *region *arn *bypass *public* "
    "*publishable*";
constexpr std::string_view kTokenShapes =
    "sk_live_* sk_test_* rk_live_* whsec_* sk-* gh*_* github_pat_* glpat-* xox*-* AKIA* ASIA* "
    "AIza* npm_* pypi-* hf_* SG.*.* eyJ*.*.* https://hooks.slack.com/*";

// A file with both parts of a pair is a credential, whatever it is called.
constexpr auto kCredentialMarks = std::to_array<std::array<std::string_view, 2>>({
    {"-----BEGIN ", "PRIVATE KEY-----"},
    {"-----BEGIN PGP PRIVATE KEY", ""},
    {"PuTTY-User-Key-File-", "Private-Lines:"},
    {"AGE-SECRET-KEY-1", ""},
    {"[Interface]", "\nPrivateKey"},  // WireGuard
    {"\"service_account\"", "\"private_key\""},
    {"\"authorized_user\"", "\"refresh_token\""},
    {"\"client_secret\"", "\"token_uri\""},
    {"\"clientSecret\"", "\"activeDirectoryEndpointUrl\""},
    {"\"SecretAccessKey\"", "\"AKIA"},
    {"\"SecretAccessKey\"", "\"ASIA"},
    {"\"auths\"", "\"auth\""},  // a container registry's login
    {"\"terraform_version\"", "\"lineage\""},
    {"\nusers:", " client-key-data:"},  // a kubeconfig
});

bool FitsAny(std::string_view patterns, std::string_view name) {
  // This runs for each line of a file, and a pattern's last letter rules out nearly all.
  while (!patterns.empty()) {
    const std::string_view pattern = patterns.substr(0, patterns.find(' '));
    patterns.remove_prefix(std::min(pattern.size() + 1, patterns.size()));
    const bool may_fit = pattern.ends_with('*') || name.ends_with(pattern.back());
    if (may_fit && MatchesName(pattern, name)) return true;
  }
  return false;
}

bool Mentions(std::string_view content, std::string_view text) {
  return content.find(text) != std::string_view::npos;
}

bool IsEncryptedOrTemplate(std::string_view content) {
  return Mentions(content, "ENC[AES") || content.starts_with("$ANSIBLE_VAULT") ||
         Mentions(content, "kind: SealedSecret") || Mentions(content, "kind: ExternalSecret") ||
         Mentions(content, "{{ ") || Mentions(content, "{{-");
}

bool IsCredential(std::string_view content) {
  if (std::ranges::any_of(kCredentialMarks, [&](const auto& marks) {
        return Mentions(content, marks[0]) && Mentions(content, marks[1]);
      })) {
    return true;
  }
  if (!Mentions(content, "kind: ")) return false;
  const std::vector<std::string_view> lines = SplitLines(content);
  if (Contains(lines, "kind: Config")) return Contains(lines, "users:") && HoldsSecret(content);
  return Contains(lines, "kind: Secret") && !IsEncryptedOrTemplate(content) &&
         (Contains(lines, "data:") || Contains(lines, "stringData:"));
}

// Such as a key in hex or base64, and unlike a path, a host or a phrase.
bool LooksRandom(std::string_view value) {
  size_t digits = 0;
  for (const char letter : value) digits += letter >= '0' && letter <= '9' ? 1 : 0;
  return value.size() >= 24 && digits >= 3 && IsAsciiWord(value, "+/=") && !value.starts_with('/');
}

// What HoldsSecret leaves out, since in a tool's own settings these words often mean no secret.
bool SetsProjectSecret(std::string_view line) {
  const size_t sign = line.find_first_of("=:");
  if (sign == std::string_view::npos || Trim(line).starts_with('#')) return false;
  const auto unquoted = [](std::string_view text) {
    text = Trim(text);
    text.remove_prefix(std::min(text.find_first_not_of("\"'"), text.size()));
    return text.substr(0, text.find_first_of("\"'"));
  };
  const std::string name = ToLower(unquoted(line.substr(0, sign)));
  std::string_view value = unquoted(line.substr(sign + 1));
  value = value.substr(0, value.find_first_of(" \t"));
  if (value.empty() || Mentions("$`{<[", value.substr(0, 1))) return false;
  if (value.size() >= 16 && FitsAny(kTokenShapes, value)) return true;
  if (FitsAny(kHarmlessWords, name) || FitsAny("true false null 0 1", value)) return false;
  const bool is_key =
      FitsAny("*key *key_*", name) && value.size() >= 8 && !Mentions("/.~", value.substr(0, 1));
  return is_key || FitsAny(kSecretWords, name) ||
         (LooksRandom(value) && !FitsAny("*sha* *hash* *commit* *rev *version *sum", name));
}

// Rails' master.key is one word, and a key in DER or from /dev/urandom is short and no text.
bool IsBareKey(std::string_view name, std::string_view content) {
  const bool is_binary =
      std::ranges::any_of(content, [](char byte) { return byte >= 0 && byte < 9; });
  return name.ends_with(".key") && !Mentions(name, "pub") && content.size() <= 4096 &&
         (is_binary || IsAsciiWord(Trim(content), "+/=-_:"));
}

}  // namespace

bool IsProjectSecretRule(const v1::FileRule& rule) {
  return rule.effect() == v1::FileRule::DENY && IsBuiltIn(rule.origin()) &&
         rule.origin().lifted_by() == NameOf(Feature::kProjectSecrets);
}

bool IsBroadContentRule(const v1::FileRule& rule) {
  return rule.only_if_secret() && IsProjectSecretRule(rule) && rule.pattern().starts_with("**/") &&
         Contains(Split(kBroadPatterns, ' '), std::string_view(rule.pattern()).substr(3));
}

bool IsSecretContent(const v1::FileRule& rule, std::string_view name, std::string_view content) {
  if (!IsProjectSecretRule(rule)) return HoldsSecret(content) || HoldsToken(content);
  if (IsBroadContentRule(rule))
    return content.size() <= kLargestCredential && IsCredential(content);
  content = content.substr(0, kBytesJudged);
  if (FitsAny(kStoreNames, name)) {
    if (!IsEncryptedOrTemplate(content)) return !Trim(content).empty();
    // A state file may well hold a template.
    if (FitsAny("*.yaml *.yml secrets.json", name) && !Mentions(content, "{{")) return false;
  }
  if (HoldsSecret(content) || IsCredential(content) || IsBareKey(name, content)) return true;
  return !FitsAny("*.pem *.key", name) &&
         std::ranges::any_of(SplitLines(content), SetsProjectSecret);
}

bool RuleFindsSecret(const v1::FileRule& rule, int directory, const std::string& path) {
  if (!IsProjectSecretRule(rule)) return FileHoldsSecret(directory, path);
  const bool is_broad = IsBroadContentRule(rule);
  struct stat status {};
  // A session can make the folder unsearchable for just this moment.
  if (fstatat(directory, path.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
    return errno == EACCES && !is_broad;
  }
  const auto size = static_cast<size_t>(status.st_size);
  if (!S_ISREG(status.st_mode) || (is_broad && size > kLargestCredential)) return false;
  const UniqueFd file(
      openat(directory, path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  // With room for what the host is writing just now.
  std::string content(std::min(size + 4096, kBytesJudged), '\0');
  const ssize_t count = file ? read(file.get(), content.data(), content.size()) : -1;
  if (count < 0) return !is_broad;
  content.resize(static_cast<size_t>(count));
  return IsSecretContent(rule, BaseName(path), content);
}

}  // namespace safehouse
