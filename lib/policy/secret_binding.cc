#include "lib/policy/secret_binding.h"

#include <algorithm>
#include <array>
#include <span>

#include "lib/base/variable_name.h"
#include "lib/policy/host_name.h"

namespace safehouse {
namespace {

constexpr size_t kMaxSecretNameBytes = 64;

struct SecretPreset {
  std::string_view name;
  std::string_view variables;
  std::string_view hosts;
  std::string_view headers;
};

constexpr std::array<SecretPreset, 4> kSecretPresets{{
    {"anthropic", "ANTHROPIC_API_KEY", "api.anthropic.com:443", "x-api-key,authorization"},
    {"openai", "OPENAI_API_KEY,CODEX_API_KEY", "api.openai.com:443", "authorization"},
    {"gemini", "GEMINI_API_KEY", "generativelanguage.googleapis.com:443",
     "x-goog-api-key,authorization"},
    {"github", "GH_TOKEN,GITHUB_TOKEN", "github.com:443,api.github.com:443,uploads.github.com:443",
     "authorization"},
}};

std::optional<v1::SecretBinding> PresetBinding(std::string_view name) {
  for (const SecretPreset& preset : kSecretPresets) {
    if (preset.name != name) continue;
    v1::SecretBinding binding;
    for (const std::string& one : SplitList(preset.variables, ',')) binding.add_variables(one);
    for (const std::string& one : SplitList(preset.hosts, ',')) binding.add_hosts(one);
    for (const std::string& one : SplitList(preset.headers, ',')) binding.add_headers(one);
    return binding;
  }
  return std::nullopt;
}

Result<std::string> ReadSecretVariable(const std::string& text) {
  if (IsVariableName(text)) return text;
  return Fail("env takes the name of a variable, without a value",
              "write SERVICE_TOKEN; `secret set` reads the value from standard input");
}

Result<std::string> ReadSecretHost(const std::string& text) {
  const Endpoint endpoint = TRY(ParseEndpoint(text, 443));
  if (IsDomainName(endpoint.host) && endpoint.port != 80) return endpoint.ToString();
  return Fail(Cat("a secret cannot be bound to ", text),
              "name a server that serves HTTPS; pin a local one in [network] hosts");
}

Result<std::string> ReadSecretHeader(const std::string& text) {
  const std::string name = ToLower(text);
  const Strings structural{"host", "content-length", "transfer-encoding", "connection", "upgrade"};
  if (IsAsciiWord(name, "-_") && !Contains(structural, name) && !name.starts_with("proxy-")) {
    return name;
  }
  return Fail("header takes the name of a header that can carry a key, without a value",
              "write --header X-Api-Key");
}

Result<std::string> ReadSecretMethod(const std::string& text) {
  for (const char* method : {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}) {
    if (ToLower(text) == ToLower(method)) return method;
  }
  return Fail(Cat(text, " is not a method"), "use GET, HEAD, POST, PUT, PATCH, DELETE or OPTIONS");
}

Result<std::string> ReadSecretPath(const std::string& text) {
  if (text.starts_with('/') && IsAsciiWord(text, "/-_.~:@+=") &&
      text.find("/..") == std::string::npos) {
    return text;
  }
  return Fail(Cat(text, " is not a plain path"),
              "write one such as /v1/messages; it covers everything under it");
}

// "GET /repos", "DELETE" or "/admin".
Result<v1::RequestRule> ReadRequestRule(const std::string& text) {
  Strings words = SplitList(text, ' ');
  v1::RequestRule rule;
  rule.set_path("/");
  if (!words.empty() && !words[0].starts_with('/')) {
    if (words[0] != "*") rule.set_method(TRY(ReadSecretMethod(words[0])));
    words.erase(words.begin());
  }
  if (words.size() > 1 || Trim(text).empty()) {
    return Fail(Cat("`", text, "` names no request"), "write a method and a path: 'GET /repos'");
  }
  if (words.empty()) return rule;
  Strings names = Mapped(Split(words[0], '/'), [](std::string_view name) { return Cat(name); });
  std::ranges::replace(names, std::string("*"), std::string("any"));
  if (!ReadSecretPath(Join(names, "/"))) {
    return Fail(Cat(words[0], " is not a plain path"), "write one such as /repos/*/issues");
  }
  rule.set_path(words[0]);
  return rule;
}

}  // namespace

Result<> CheckSecretName(std::string_view name) {
  if (name.empty() || name.size() > kMaxSecretNameBytes || name.starts_with('-') ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string_view::npos) {
    // Not repeated, in case it is a key that was pasted in the wrong place.
    return Fail("that is not a valid name for a secret",
                "use up to 64 lower-case letters, digits, hyphens and underscores");
  }
  return {};
}

Result<v1::SecretBinding> MakeBinding(
    const std::string& name, const std::function<Strings(std::string_view option)>& given) {
  TRY(CheckSecretName(name));
  v1::SecretBinding binding = PresetBinding(name).value_or(v1::SecretBinding());
  binding.set_name(name);
  const auto read = [&](std::string_view option, auto read_one, auto* list) -> Result<> {
    const Strings values = given(option);
    if (!values.empty()) list->Clear();
    for (size_t i = 0; i < values.size(); ++i) {
      auto item = TRY(read_one(values[i]));
      if (!Contains(std::span(values).first(i), values[i])) list->Add(std::move(item));
    }
    return {};
  };
  TRY(read("env", ReadSecretVariable, binding.mutable_variables()));
  TRY(read("host", ReadSecretHost, binding.mutable_hosts()));
  TRY(read("header", ReadSecretHeader, binding.mutable_headers()));
  TRY(read("method", ReadSecretMethod, binding.mutable_methods()));
  TRY(read("path", ReadSecretPath, binding.mutable_paths()));
  TRY(read("allow", ReadRequestRule, binding.mutable_allow()));
  TRY(read("deny", ReadRequestRule, binding.mutable_deny()));
  for (const std::string& variable : given("base-url-env")) {
    binding.set_base_url_variable(TRY(ReadSecretVariable(variable)));
  }
  if (binding.headers().empty()) binding.add_headers("authorization");
  if (!binding.variables().empty() && !binding.hosts().empty()) return binding;
  return Fail("this secret needs a variable and a host",
              "add --env VAR and --host HOST (in a team's set, env and host), or use a preset's "
              "name: anthropic, openai, gemini or github");
}

std::vector<Error> DoubtsAbout(const v1::SecretBinding& binding) {
  std::vector<Error> doubts;
  for (const char* variable : {"AWS_SECRET_ACCESS_KEY", "AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN"}) {
    if (!doubts.empty() || !Contains(binding.variables(), variable)) continue;
    doubts.push_back({"AWS signs each request with its key, so a placeholder cannot work",
                      "pass short-lived keys with --env-pass, or use a bearer token"});
  }
  if (!binding.paths().empty() && binding.methods().empty() && binding.allow().empty() &&
      binding.deny().empty()) {
    doubts.push_back({Cat("the secret ", binding.name(), " goes with every method, DELETE too"),
                      Cat("bind a method and a path together, with allow 'GET ", binding.paths(0),
                          "', or add deny DELETE")});
  }
  return doubts;
}

std::string DescribeRequestRule(const v1::RequestRule& rule) {
  return Cat(rule.method().empty() ? "*" : rule.method(), " ", rule.path());
}

std::string DescribeRequests(const v1::SecretBinding& binding) {
  Strings parts = Mapped(binding.allow(), DescribeRequestRule);
  const std::string limits = Cat(Join(binding.methods(), ","), " ", Join(binding.paths(), ","));
  if (limits != " ") parts.emplace(parts.begin(), Trim(limits));
  if (parts.empty()) parts.emplace_back("any");
  for (const v1::RequestRule& rule : binding.deny())
    parts.push_back("not " + DescribeRequestRule(rule));
  return Join(parts, "; ");
}

std::string DescribeBinding(const v1::SecretBinding& binding) {
  return Cat("$", Join(binding.variables(), ", $"), ", sent as ", Join(binding.headers(), " or "),
             " to ", Join(binding.hosts(), ", "), "; requests: ", DescribeRequests(binding));
}

bool HasHostsOf(const v1::SecretBinding& outer, const v1::SecretBinding& inner) {
  return std::ranges::all_of(
      inner.hosts(), [&](const std::string& host) { return Contains(outer.hosts(), host); });
}

}  // namespace safehouse
