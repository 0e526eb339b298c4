#include "sandbox/resolve/setup_secrets.h"

#include <cctype>

#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/policy/features.h"
#include "lib/policy/pattern.h"
#include "lib/policy/secret_content.h"
#include "sandbox/resolve/secret_files.h"
#include "sandbox/resolve/settings_values.h"
#include "sandbox/views/view.h"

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

// As in `DB_PASSWORD = "Xk29-vLq8"`, and unlike `token = "identifier"`.
bool QuotesPassword(std::string_view line) {
  const size_t end = line.find_last_of("\"'");
  if (end == std::string_view::npos || end == 0) return false;
  const size_t start = line.rfind(line[end], end - 1);
  if (start == std::string_view::npos) return false;
  const std::string_view value = line.substr(start + 1, end - start - 1);
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  if (value.size() < 8 || Contains(value, ' ') || Contains("$%{<~/.", value[0]) ||
      std::ranges::count_if(value, is_digit) < (ToLower(value) == value ? 3 : 1)) {
    return false;
  }
  const std::string name = ToLower(line.substr(0, line.find_last_not_of(" \t=:>,]\"'", start) + 1));
  // Editors bind keys such as "Ctrl-F12", and name variables such as "API_KEY_2".
  if (Contains(value, '_') && value.find_first_of("abcdefghijklmnopqrstuvwxyz") == value.npos)
    return false;
  return MatchesOneOf("*token *secret *password *passwd *_pass *_pat *secret_key *api*key", name) ||
         (MatchesOneOf("*_key *-key", name) && HasRandomRun(value, 8));
}

bool CodeHoldsSecret(std::string_view content) {
  return std::ranges::any_of(SplitLines(content), [](std::string_view line) {
    return Trim(line).ends_with("PRIVATE KEY-----") || QuotesPassword(line) ||
           (HasRandomRun(line, 12) && HasToken(line));
  });
}

bool IsCode(std::string_view name, mode_t mode, std::string_view content) {
  return (mode & S_IXUSR) != 0 || content.starts_with("#!") ||
         content.find("\n#include") != std::string_view::npos ||
         MatchesOneOf(
             "*.md *.*sh *.py *.pyi *.ipy *.js *.mjs *.cjs *.ts *.lua *.vim *.el *.rb *.pl *.pm "
             "*.php "
             "*.R *.jl *.h *.hh *.hpp *.c *.cc *.cpp *.go *.rs *.java *.scm",
             name);
}

bool ViewChangesSettings(std::string_view text) {
  const std::optional<std::string> view = MakeView(v1::FORMAT_GIT, text, {});
  const auto same = [](const SettingValue& real, const SettingValue& shown) {
    if (real.key != shown.key || !real.value.starts_with(shown.value)) return false;
    const std::string_view rest = Trim(std::string_view(real.value).substr(shown.value.size()));
    return rest.empty() || Contains("#;", rest[0]);
  };
  return !view || !std::ranges::equal(ReadSettingValues(v1::FORMAT_GIT, text),
                                      ReadSettingValues(v1::FORMAT_GIT, *view), same);
}

}  // namespace

bool VariableHoldsCredential(std::string_view name, std::string_view value) {
  // A switch such as SKIP_AUTH=1.
  if (value.size() <= 1 || MatchesOneOf("true false yes no on off", ToLower(value))) return false;
  if (value.starts_with('/')) return HasToken(value);
  return HasToken(Cat(name, "=", value)) || HasRandomRun(value, 24) ||
         MatchesOneOf("*_key *_pass *_pwd *_pat *_otp *_token_* *_password_*", ToLower(name));
}

bool IsSecretFileName(std::string_view name) {
  return MatchesOneOf(
             ".env .env.* .env-* .env~ .envrc .dev.vars .netrc .authinfo .git-credentials .pgpass "
             "*.key *.p12 *.pfx *.jks *.keystore *.kdbx *.keytab",
             name) &&
         !MatchesOneOf("*.example *.sample *.template *.dist *.defaults *.schema", name);
}

bool SetupFileHoldsSecret(const std::string& path, mode_t mode, size_t* judged) {
  const std::string_view name = BaseName(path);
  if (IsSecretFileName(name)) return true;
  const Result<UniqueFd> file = OpenFile(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  std::string content(65536, '\0');
  const ssize_t count = file ? read(file->get(), content.data(), content.size()) : -1;
  if (count < 0) return true;
  content.resize(static_cast<size_t>(count));
  if (Contains(content, '\0')) return false;
  if (judged != nullptr) *judged += content.size();
  if (HoldsToken(content)) return true;
  // Data is judged as strictly as a project's files are.
  v1::FileRule strict = MakeRule(v1::FileRule::DENY, kDenyAll, "/", 0, MakeOrigin("builtin:"));
  strict.mutable_origin()->set_lifted_by(std::string(NameOf(Feature::kProjectSecrets)));
  return IsCode(name, mode, content) ? CodeHoldsSecret(content)
                                     : IsSecretContent(strict, name, content);
}

bool GitSettingsHoldSecret(std::string_view content) {
  if (HoldsSecret(content) || HoldsToken(content) || ViewChangesSettings(content)) return true;
  // A setting that was commented out.
  return std::ranges::any_of(SplitLines(content), [](std::string_view line) {
    const size_t mark = line.find_last_of("#;", line.rfind('='));
    if (mark == std::string_view::npos || !Contains(line.substr(mark), '=')) return false;
    line = Trim(line.substr(mark + 1));
    const std::string_view key = Trim(line.substr(0, line.find('=')));
    return HoldsSecret(line) ||
           (IsAsciiWord(key, "-") && ViewChangesSettings(Cat("[user]\n", line)));
  });
}

}  // namespace safehouse
