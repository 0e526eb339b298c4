#include "sandbox/resolve/setup_secrets.h"

#include <cctype>

#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/policy/features.h"
#include "lib/policy/pattern.h"
#include "lib/policy/secret_content.h"
#include "sandbox/resolve/secret_files.h"

namespace safehouse {
namespace {

bool MatchesOneOf(std::string_view patterns, std::string_view name) {
  return std::ranges::any_of(Split(patterns, ' '),
                             [&](auto pattern) { return MatchesName(pattern, name); });
}

// True if `length` letters and digits follow each other, with some of both.
bool HasRandomRun(std::string_view text, size_t length) {
  size_t letters = 0;
  size_t digits = 0;
  for (const char character : text) {
    if (std::isalpha(static_cast<unsigned char>(character)) != 0) {
      ++letters;
    } else if (std::isdigit(static_cast<unsigned char>(character)) != 0) {
      ++digits;
    } else {
      letters = digits = 0;
    }
    if (letters > 0 && digits > 0 && letters + digits >= length) return true;
  }
  return false;
}

bool HasToken(std::string_view text) {
  return HoldsSecret(text) || RedactArguments({std::string(text)})[0] != text;
}

bool CodeHoldsSecret(std::string_view content) {
  return std::ranges::any_of(SplitLines(content), [](std::string_view line) {
    return Trim(line).ends_with("PRIVATE KEY-----") || (HasRandomRun(line, 12) && HasToken(line));
  });
}

}  // namespace

bool VariableHoldsCredential(std::string_view name, std::string_view value) {
  // A switch such as SKIP_AUTH=1.
  if (value.size() <= 1 || MatchesOneOf("true false yes no on off", ToLower(value))) return false;
  if (value.starts_with('/')) return HasToken(value);
  return HasToken(Cat(name, "=", value)) || HasRandomRun(value, 24) ||
         MatchesOneOf("*_key *_pass *_pwd *_pat *_otp *_token_* *_password_*", ToLower(name));
}

bool SetupFileHoldsSecret(const std::string& path, mode_t mode) {
  const std::string_view name = BaseName(path);
  if (MatchesOneOf(
          ".env .env.local .envrc .netrc *.key *.p12 *.pfx *.jks *.keystore *.kdbx *.keytab",
          name)) {
    return true;
  }
  const Result<UniqueFd> file = OpenFile(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  std::string content(65536, '\0');
  const ssize_t count = file ? read(file->get(), content.data(), content.size()) : -1;
  if (count < 0) return true;
  content.resize(static_cast<size_t>(count));
  if (Contains(content, '\0')) return false;
  // Data is judged as strictly as a project's files are.
  v1::FileRule strict = MakeRule(v1::FileRule::DENY, kDenyAll, "/", 0, MakeOrigin("builtin:"));
  strict.mutable_origin()->set_lifted_by(std::string(NameOf(Feature::kProjectSecrets)));
  const bool is_code = (mode & S_IXUSR) != 0 || content.starts_with("#!") ||
                       MatchesOneOf("*.md *.*sh *.py *.js *.?js *.ts *.lua *.vim *.el *.rb", name);
  return is_code ? CodeHoldsSecret(content) : IsSecretContent(strict, name, content);
}

}  // namespace safehouse
