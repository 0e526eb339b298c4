#include "lib/policy/secret_content.h"

#include <array>
#include <cctype>

#include "lib/base/files.h"

namespace safehouse {
namespace {

constexpr std::string_view kWordEnds = " \t\r\n\"'&;";

bool NamesSecret(std::string_view name) {
  // This runs for each sign in a file, so it takes only the last letters and allocates nothing.
  std::array<char, 16> last{};
  size_t start = last.size();
  for (size_t at = name.size(); at > 0 && start > 0; --at) {
    const char lower = static_cast<char>(name[at - 1] | 0x20);
    if (lower >= 'a' && lower <= 'z') last[--start] = lower;
  }
  const std::string_view letters(last.data() + start, last.size() - start);
  static constexpr std::array<std::string_view, 15> kEndings{
      "token",         "secret",    "password",   "passwd",     "passphrase",
      "apikey",        "auth",      "credential", "privatekey", "credentials",
      "authorization", "accesskey", "cookie",     "authident",  "secretkey"};
  return std::ranges::any_of(kEndings, [&](auto ending) {
    return ending.back() == last.back() && letters.ends_with(ending);
  });
}

bool IsLiteralValue(std::string_view value) {
  value = Trim(value);
  if (value.starts_with("<![CDATA[")) return true;
  for (const char* lookup : {"os.getenv(", "os.environ[", "vim.env.", "process.env."}) {
    // What follows may be a fallback.
    if (value.starts_with(lookup) && value.find(' ') == std::string_view::npos) return false;
  }
  value.remove_prefix(std::min(value.find_first_not_of("\"'"), value.size()));
  return !value.empty() && !value.starts_with('$') && !value.starts_with('{') &&
         !value.starts_with('<') && value != "," && !value.starts_with("true") &&
         !value.starts_with("false");
}

// Without a sign between them: Yarn's `"_authToken" "X"`, Lisp's `api-key "X"`, and NuGet's
// `key="Password" value="X"`.
bool QuotesSecret(std::string_view line) {
  if (line.starts_with("<apikeys>")) return true;
  for (const std::string_view gap : {" \"", " value=\""}) {
    for (size_t at = 0; (at = line.find(gap, at + 1)) != std::string_view::npos;) {
      const std::string_view name = line.substr(0, at).substr(at - std::min<size_t>(at, 32));
      const std::string_view value = line.substr(at + gap.size());
      const bool is_variable =
          value.starts_with('%') && value.find("%\"") != std::string_view::npos;
      if (NamesSecret(name) && !name.ends_with("[credential") && !value.starts_with('"') &&
          !is_variable && IsLiteralValue(value)) {
        return true;
      }
    }
  }
  return false;
}

bool EndsInClosingTag(std::string_view text) {
  return text.substr(std::min(text.rfind('<'), text.size())).starts_with("</");
}

bool AssignsSecret(std::string_view line) {
  line = Trim(line);
  if (line.starts_with('#') || line.starts_with(';')) return false;
  if (Contains(line, '@') && WithoutCredentials(line) != line &&
      line.find("${") == std::string_view::npos)
    return true;
  // Bundler's credentials are "user:password" under a host's name or a URL.
  if (line.starts_with("BUNDLE_HTTP://") || line.starts_with("BUNDLE_HTTPS://")) return true;
  if (line.starts_with("BUNDLE_") && line.find("://") == std::string_view::npos &&
      line.substr(0, line.find(':')).find("__") != std::string_view::npos &&
      !line.starts_with("BUNDLE_BUILD__") && !line.starts_with("BUNDLE_GEM__")) {
    return true;
  }
  for (size_t at = line.find_first_of("=:>"); at != std::string_view::npos;
       at = line.find_first_of("=:>", at + 1)) {
    const std::string_view name = line.substr(0, at).substr(at - std::min<size_t>(at, 32));
    if (NamesSecret(name) && !EndsInClosingTag(name) && IsLiteralValue(line.substr(at + 1)))
      return true;
  }
  return QuotesSecret(line);
}

bool IsNameCharacter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '-';
}

bool LooksLikeToken(std::string_view word) {
  constexpr std::array<std::string_view, 13> kPrefixes{"sk-",  "sk_", "ghp_",       "gho_", "ghs_",
                                                       "ghu_", "xox", "glpat",      "AKIA", "AIza",
                                                       "npm_", "eyJ", "github_pat_"};
  return word.size() >= 16 &&
         std::any_of(kPrefixes.begin(), kPrefixes.end(),
                     [&](std::string_view prefix) { return word.starts_with(prefix); });
}

// As against a name such as npm_config_globalconfig.
bool HasJumble(std::string_view word) {
  std::string parts(word);
  std::ranges::replace(parts, '-', '_');
  return std::ranges::any_of(Split(parts, '_'), [](std::string_view part) {
    return part.size() >= 12 && std::ranges::any_of(part, [](char letter) { return letter < 'a'; });
  });
}

// Where the value that follows the word ending at `at` begins, if that word announces a secret.
size_t SecretValueStart(std::string_view text, std::string_view word, size_t at) {
  const size_t value = text.find_first_not_of("=: \"'", at);
  if (value == std::string_view::npos || value == at) return std::string_view::npos;
  const bool assigned = text.substr(at, value - at).find_first_of("=:") != std::string_view::npos;
  const bool scheme = word == "Bearer" || word == "Basic";
  const bool announces = scheme || (NamesSecret(word) && (assigned || word.starts_with("--")));
  const bool scheme_follows =
      text.substr(value).starts_with("Bearer ") || text.substr(value).starts_with("Basic ");
  return announces && !scheme_follows ? value : std::string_view::npos;
}

std::string RedactText(std::string_view text) {
  std::string out;
  for (size_t at = 0; at < text.size();) {
    size_t end = at;
    while (end < text.size() && IsNameCharacter(text[end])) ++end;
    const std::string_view word = text.substr(at, std::max<size_t>(end - at, 1));
    const size_t secret = LooksLikeToken(word) ? at
                          : end == at          ? std::string_view::npos
                                               : SecretValueStart(text, word, end);
    if (secret == std::string_view::npos) {
      out += word;
      at += word.size();
    } else {
      out += Cat(text.substr(at, secret - at), kRedactedText);
      // A value after a quote runs to the next one, and one that fills the argument to its end.
      const char before = secret == 0 ? ' ' : text[secret - 1];
      const bool is_header = ToLower(word) == "authorization" || ToLower(word) == "cookie";
      const std::string_view ends = at == 0 && secret > 0                          ? ""
                                    : before == '"' || before == '\'' || is_header ? "\"'\n"
                                                                                   : kWordEnds;
      at = std::min(text.find_first_of(ends, secret + 1), text.size());
    }
  }
  return out;
}

}  // namespace

bool HoldsSecret(std::string_view content) {
  if (content.find("PRIVATE KEY") != std::string_view::npos) return true;
  std::vector<std::string_view> lines = SplitLines(content);
  std::erase_if(lines, [](std::string_view line) { return Trim(line).empty(); });
  // In XML, a value may stand on the line after its tag.
  const auto continues = [](std::string_view tag, std::string_view value) {
    return Trim(tag).ends_with('>') && NamesSecret(tag) && AssignsSecret(Cat(tag, value));
  };
  return std::ranges::any_of(lines, AssignsSecret) ||
         std::ranges::adjacent_find(lines, continues) != lines.end();
}

bool HoldsToken(std::string_view content) {
  for (auto at = content.begin(); at != content.end();) {
    const auto end = std::find_if_not(at, content.end(), IsNameCharacter);
    std::string_view word(at, end);
    word.remove_prefix(std::min(word.find_first_not_of('-'), word.size()));
    if (LooksLikeToken(word) && HasJumble(word)) return true;
    at = std::find_if(end, content.end(), IsNameCharacter);
  }
  return false;
}

bool FileHoldsSecret(int directory, const std::string& path) {
  // A session can make the folder unsearchable for just this moment.
  if (const mode_t type = FileType(path, directory); type != S_IFREG) {
    return type == 0 && errno == EACCES;
  }
  const UniqueFd file(
      openat(directory, path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  std::string content(65536, '\0');
  const ssize_t count = file ? read(file.get(), content.data(), content.size()) : -1;
  if (count < 0) return true;
  content.resize(static_cast<size_t>(count));
  return HoldsSecret(content) || HoldsToken(content);
}

std::string WithoutCredentials(std::string_view url) {
  std::string out;
  for (size_t scheme = 0; (scheme = url.find("://")) != std::string_view::npos;) {
    const bool is_web =
        url.substr(0, scheme).ends_with("http") || url.substr(0, scheme).ends_with("https");
    out += url.substr(0, scheme + 3);
    url.remove_prefix(scheme + 3);
    const size_t at = url.substr(0, url.find_first_of("/ \"'")).rfind('@');
    if (at == std::string_view::npos) continue;
    // A short name without a password is only an account.
    const std::string_view user = url.substr(0, at);
    if (user.find(':') != std::string_view::npos || (is_web && user.size() >= 20)) {
      url.remove_prefix(at + 1);
    }
  }
  return out.append(url);
}

Strings RedactArguments(const Strings& arguments) {
  Strings redacted;
  bool value_is_secret = false;
  for (const std::string& argument : arguments) {
    redacted.push_back(value_is_secret && !argument.starts_with('-')
                           ? std::string(kRedactedText)
                           : RedactText(WithoutCredentials(argument)));
    if (argument.ends_with(';') && !redacted.back().ends_with(';')) redacted.back() += ';';
    // As in `npm config set NAME VALUE`.
    const bool is_setting = redacted.size() > 1 && redacted.end()[-2] == "set";
    value_is_secret = (argument.starts_with('-') || is_setting) &&
                      argument.find('=') == std::string::npos &&
                      (NamesSecret(argument) || argument == "--key");
    const bool follows_user =
        redacted.size() > 1 && Contains(Split("-u --user", ' '), redacted.end()[-2]);
    if (const size_t colon = argument.find(':'); follows_user && colon != std::string::npos) {
      redacted.back() = Cat(argument.substr(0, colon + 1), kRedactedText);
    }
    // In a script, an option and its secret are two words of one argument.
    if (Contains(redacted.back(), ' ')) {
      const std::vector<std::string_view> words = Split(redacted.back(), ' ');
      redacted.back() = Join(RedactArguments(Strings(words.begin(), words.end())), " ");
    }
  }
  return redacted;
}

}  // namespace safehouse
