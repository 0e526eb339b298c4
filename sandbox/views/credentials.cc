#include "sandbox/views/credentials.h"

#include <cctype>

#include "lib/base/variable_name.h"
#include "lib/policy/secret_content.h"
#include "sandbox/views/readers.h"

namespace safehouse::views {
namespace {

constexpr size_t kLongestScrubbed = 16384;

bool IsUpper(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool IsLower(char letter) { return letter >= 'a' && letter <= 'z'; }
bool IsDigit(char letter) { return letter >= '0' && letter <= '9'; }

Strings WordsOf(std::string_view name) {
  std::string spaced;
  for (size_t at = 0; at < name.size(); ++at) {
    if (at > 0 && IsUpper(name[at]) && IsLower(name[at - 1])) spaced += ' ';
    spaced += IsUpper(name[at]) || IsLower(name[at]) ? name[at] : ' ';
  }
  return SplitList(ToLower(spaced), ' ');
}

bool HasAny(std::string_view name, std::initializer_list<std::string_view> parts) {
  const std::string lower = ToLower(name);
  return std::ranges::any_of(parts, [&](auto part) { return lower.find(part) != kNowhere; });
}

// As in `keyring-provider` or `tokenFile`, which say where a credential is.
bool OnlyDescribesCredential(std::string_view name) {
  const Strings words = WordsOf(name);
  return !words.empty() &&
         HasWord(words.back(),
                 "file keyfile path dir type helper provider providers protocol backend store "
                 "username user tokens");
}

// Composer takes a token as the user's name, and Bundler keeps a login under its source's URL.
bool IsPartOfLogin(std::span<const std::string> keys) {
  return std::ranges::any_of(keys, [](const std::string& key) {
    return key == "http-basic" || key.starts_with("BUNDLE_HTTP:") ||
           key.starts_with("BUNDLE_HTTPS:");
  });
}

// It is a fingerprint or a public key, where Gradle's setting of that name holds a private one.
bool IsGitsSigningKey(std::span<const std::string> keys) {
  return keys.size() == 2 && ToLower(keys[0]) == "[user]" && ToLower(keys[1]) == "signingkey";
}

// Slashes cut such a key into pieces that are each too short to look random.
bool IsBase64Key(std::string value) {
  return IsAsciiWord(value, "+/=") && std::erase(value, '/') > 0 && value.size() >= 24 &&
         LooksRandom(value);
}

// As in ${NPM_TOKEN} or Maven's ${env.TOKEN}.
bool IsReference(std::string_view value) {
  if (!value.starts_with("${") || !value.ends_with('}')) return false;
  value = value.substr(2, value.size() - 3);
  if (value.starts_with("env.")) value.remove_prefix(4);
  return IsVariableName(value.substr(0, value.size() - (value.ends_with('?') ? 1 : 0)));
}

std::string PlaceholderForHostIn(std::string_view text, const ViewOptions& options) {
  for (const Placeholder& placeholder : options.placeholders) {
    for (const std::string& host : placeholder.hosts) {
      if (text.find(host) != kNowhere) return placeholder.text;
    }
  }
  return {};
}

// A password may hold any character, so a login runs to the last `@` that could end one. After a
// slash, `@` starts a package's scope, unless a host follows what could be `user:12345/`.
std::string WithoutLogin(std::string_view address, bool is_web, const ViewOptions& options) {
  size_t at = address.rfind('@');
  const std::string_view host = address.substr(0, address.find('/'));
  const size_t colon = host.rfind(':');
  const bool is_host = !Contains(host, '@') && (colon == kNowhere || host.ends_with(']') ||
                                                ParseInteger(host.substr(colon + 1)));
  while (is_host && at != kNowhere && at > 0 && address[at - 1] == '/') {
    const std::string_view scope = address.substr(at, address.find_first_of("/ ,", at) - at);
    if (colon != kNowhere && scope.find_first_of(".:") != kNowhere) break;
    at = address.rfind('@', at - 1);
  }
  if (at == kNowhere || (!is_web && !Contains(address.substr(0, at), ':'))) {
    return std::string(address);
  }
  const std::string_view rest = address.substr(at + 1);
  const std::string placeholder = PlaceholderForHostIn(rest.substr(0, rest.find('/')), options);
  if (placeholder.empty()) return std::string(rest);
  const std::string_view user = address.substr(0, std::min(at, address.find(':')));
  return Cat(user.size() < at && !LooksRandom(user) ? user : "token", ":", placeholder, "@", rest);
}

// Where the next `://` is. Inside a URL it may be part of a password.
size_t FindNextUrl(std::string_view text, bool is_in_url) {
  const size_t space = is_in_url ? text.find(' ') : 0;
  size_t at = text.find("://");
  while (at < space && !text.substr(0, at).ends_with("http") &&
         !text.substr(0, at).ends_with("https")) {
    at = text.find("://", at + 1);
  }
  return at;
}

std::string WithoutLogins(std::string_view text, const ViewOptions& options) {
  std::string out;
  for (bool is_url = false; !text.empty(); is_url = true) {
    const std::string_view piece = text.substr(0, FindNextUrl(text, is_url));
    text.remove_prefix(std::min(piece.size() + 3, text.size()));
    if (is_url) {
      const std::string kept = WithoutLogin(
          piece, HasAny(out.substr(out.size() - std::min<size_t>(out.size(), 8)), {"http"}),
          options);
      const size_t query = kept.find('?');
      out += kept.substr(0, query);
      if (query != kNowhere)
        out += kept.substr(std::min(kept.find_first_of(" \"'", query), kept.size()));
    } else {
      // A proxy is often written with no scheme.
      const Strings words = Mapped(Split(piece, ' '), [&](std::string_view word) {
        return word.starts_with('@') ? std::string(word) : WithoutLogin(word, false, options);
      });
      out += Join(words, " ");
    }
    if (text.data() != piece.data() + piece.size()) out += "://";
  }
  return out;
}

bool IsCertificate(std::string_view value) {
  return value.starts_with("-----BEGIN CERTIFICATE-----") && !HasAny(value, {"private key"}) &&
         (value.ends_with("-----") || value.ends_with("-----\\n"));
}

}  // namespace

bool HasWord(std::string_view name, std::string_view list) {
  const std::vector<std::string_view> wanted = Split(list, ' ');
  return std::ranges::any_of(WordsOf(name),
                             [&](const auto& word) { return Contains(wanted, word); });
}

bool NamesCredential(std::string_view name) {
  return HasAny(name, {"token", "secret", "passw", "passphrase", "credential", "cookie", "header",
                       "authorization", "bearer"}) ||
         HasWord(
             name,
             "pass pwd pw auth pat pin otp salt dsn jwt session signature private cred creds sk") ||
         std::ranges::any_of(WordsOf(name), [](const std::string& word) {
           return word.ends_with("key") || word.ends_with("keys") || word.ends_with("pass");
         });
}

bool IsSwitch(std::string_view name, std::string_view value) {
  const Strings words = WordsOf(name);
  if (!words.empty() && HasWord(words.back(), "password passwd pass pwd secret token key pin")) {
    return value.empty();
  }
  return Contains(Split(" true false yes no on off 0 1 null", ' '), ToLower(value));
}

bool LooksRandom(std::string_view word) {
  if (word.size() < 16) return false;
  size_t changes = 0;
  for (size_t at = 1; at < word.size(); ++at) {
    const bool is_mixed = IsDigit(word[at])
                              ? std::isalpha(static_cast<unsigned char>(word[at - 1])) != 0
                              : IsUpper(word[at]) || IsLower(word[at]);
    const bool was_other =
        IsDigit(word[at]) || IsDigit(word[at - 1]) || (IsUpper(word[at]) && IsLower(word[at - 1]));
    if (is_mixed && was_other) ++changes;
  }
  return (changes >= 5 && changes * 5 >= word.size()) ||
         RedactArguments({std::string(word)})[0] != word;
}

std::string Scrubbed(std::string_view text, const ViewOptions& options) {
  if (text.size() > kLongestScrubbed) return {};
  const std::string plain = WithoutLogins(text, options);
  const auto is_in_word = [](char letter) {
    return IsUpper(letter) || IsLower(letter) || IsDigit(letter) || Contains("_-+", letter);
  };
  std::string out;
  bool in_host = false;
  for (auto at = plain.begin(); at != plain.end();) {
    const std::string_view word(at,
                                std::max(std::find_if_not(at, plain.end(), is_in_word), at + 1));
    in_host = out.ends_with("//") || (in_host && !Contains("/ ", word[0]));
    at += std::ssize(word);
    // A company's host may be a jumble. A user before `@` is no host.
    const bool is_kept = (in_host && (at == plain.end() || *at != '@')) || !LooksRandom(word) ||
                         std::ranges::any_of(options.placeholders,
                                             [&](const auto& one) { return one.text == word; });
    out += is_kept ? word : "redacted";
  }
  return out;
}

std::string PlaceholderFor(std::string_view variable, const ViewOptions& options) {
  for (const Placeholder& placeholder : options.placeholders) {
    if (Contains(placeholder.variables, variable)) return placeholder.text;
  }
  return {};
}

std::string ShownSetting(std::span<const std::string> keys, std::string_view value,
                         const ViewOptions& options) {
  // In npm's `//host/:_authToken`, the host is no part of the name.
  const std::string name = keys.empty() ? "" : keys.back().substr(keys.back().rfind(':') + 1);
  if (IsSwitch(name, value) || IsReference(value) || IsCertificate(value))
    return std::string(value);
  const bool is_in_credentials = std::ranges::any_of(keys, [&](const std::string& key) {
    return &key != &keys.back() && !Contains(key, '/') &&
           HasAny(key, {"credential", "secret", "token", "password", "header", "apikeys", "oauth",
                        "bearer"});
  });
  const bool is_count = ParseInteger(value) && HasWord(name, "timeout ttl max size");
  if (IsGitsSigningKey(keys) && !HoldsSecret(value) && !HoldsToken(value))
    return std::string(value);
  if (IsPartOfLogin(keys)) return PlaceholderFor(name, options);
  if ((NamesCredential(name) || is_in_credentials) && !is_count &&
      !(OnlyDescribesCredential(name) && (!HasWord(name, "tokens") || ParseInteger(value)))) {
    std::string placeholder = PlaceholderFor(name, options);
    if (!placeholder.empty() || !HasWord(name, "token")) return placeholder;
    return PlaceholderForHostIn(Join(keys, " "), options);
  }
  // A folder's name may be a hash, as under /nix/store.
  const bool is_path = (value.starts_with('/') || value.starts_with("~/")) &&
                       IsAsciiWord(value, "~/._-") && std::ranges::count(value, '/') > 1;
  if (!is_path && IsBase64Key(std::string(value))) return "redacted";
  std::string shown = is_path ? std::string(value) : Scrubbed(value, options);
  // Whatever made the file a secret must be gone.
  return HoldsSecret(Cat(name, "=", is_path ? shown : Scrubbed(value, {}))) ? "" : shown;
}

std::string ShownQuotedSetting(std::span<const std::string> keys, std::string_view value,
                               const ViewOptions& options) {
  const std::string_view inside = Unquoted(value);
  const std::string_view quote = value.substr(0, inside.size() == value.size() ? 0 : 1);
  return Cat(quote, ShownSetting(keys, inside, options), quote);
}

}  // namespace safehouse::views
