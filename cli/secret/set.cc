#include "lib/base/files.h"
#include "lib/base/quoting.h"
#include "lib/base/variable_name.h"
#include "lib/policy/host_name.h"
#include "lib/term/command.h"
#include "lib/term/output.h"
#include "sandbox/launch/secrets/secret_presets.h"
#include "sandbox/launch/secrets/secret_store.h"

namespace safehouse {
namespace {

using SecretWords = google::protobuf::RepeatedPtrField<std::string>;
using SecretWordReader = Result<std::string> (*)(const std::string&);

Result<std::string> ReadSecretVariable(const std::string& text) {
  if (IsVariableName(text)) return text;
  return Fail("--env takes the name of a variable, without a value",
              "write --env SERVICE_TOKEN, and give the value on standard input");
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
  return Fail("--header takes the name of a header that can carry a key, without a value",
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

// An option that is given replaces the preset's list.
Result<> ReadSecretOption(const Arguments& arguments, std::string_view option,
                          SecretWordReader read, SecretWords& words) {
  if (arguments.Has(option)) words.Clear();
  for (const std::string& list : arguments.All(option)) {
    const Strings items = SplitList(list, ',');
    if (items.empty()) return Fail(Cat("--", option, " is empty"), "give it a value");
    for (const std::string& item : items) {
      std::string word = TRY(read(item));
      if (!Contains(words, word)) words.Add(std::move(word));
    }
  }
  return {};
}

Result<v1::SecretBinding> ReadSecretBinding(const Arguments& arguments) {
  const std::string name = ToLower(arguments.operands.front());
  TRY(CheckSecretName(name));
  v1::SecretBinding binding = PresetBinding(name).value_or(v1::SecretBinding());
  binding.set_name(name);
  TRY(ReadSecretOption(arguments, "env", ReadSecretVariable, *binding.mutable_variables()));
  TRY(ReadSecretOption(arguments, "host", ReadSecretHost, *binding.mutable_hosts()));
  TRY(ReadSecretOption(arguments, "header", ReadSecretHeader, *binding.mutable_headers()));
  TRY(ReadSecretOption(arguments, "method", ReadSecretMethod, *binding.mutable_methods()));
  TRY(ReadSecretOption(arguments, "path", ReadSecretPath, *binding.mutable_paths()));
  if (const auto variable = arguments.Last("base-url-env")) {
    binding.set_base_url_variable(TRY(ReadSecretVariable(*variable)));
  }
  if (binding.headers().empty()) binding.add_headers("authorization");
  if (binding.variables().empty() || binding.hosts().empty()) {
    return Fail("this secret needs --env VAR and --host HOST",
                "add both, or use a preset's name: anthropic, openai, gemini or github");
  }
  return binding;
}

// Returns where it went, in words.
Result<std::string> TakeSecretValue(const Arguments& arguments, v1::StoredSecret& secret) {
  const std::string store = arguments.Last("store").value_or("");
  if (const auto command = arguments.Last("command")) {
    if (!store.empty() || Trim(*command).empty()) {
      return Fail("--command takes a command, and stores nothing", "leave --store out");
    }
    secret.set_command(*command);
    return "as a command that runs at each launch";
  }
  if (arguments.Has("store") && store != "keyring" && store != "file") {
    return Fail(Cat("unknown store ", store), "use --store keyring or --store file");
  }
  const std::string typed =
      TRY(isatty(STDIN_FILENO) != 0
              ? PromptHidden(Cat("Value of ", secret.binding().name(), " (not shown)"))
              : ReadAll(STDIN_FILENO, kMebibyte));
  const std::string value = TRY(CleanSecretValue(typed));
  std::string why;
  if (store != "file") {
    const Result<> kept = KeepInKeyring(value, secret);
    if (kept) return "in the keyring";
    if (store == "keyring") return Fail(kept.error().cause, "use --store file");
    why = Cat(" (", kept.error().cause, ")");
  }
  secret.set_value(value);
  return Cat("in an owner-only file", why);
}

Result<int> SetSecret(const Arguments& arguments) {
  const SecretStore store(TRY(FindLocations()));
  v1::StoredSecret secret;
  *secret.mutable_binding() = TRY(ReadSecretBinding(arguments));
  const std::string where = TRY(TakeSecretValue(arguments, secret));
  TRY(store.Save(secret));
  const v1::SecretBinding& binding = secret.binding();
  PrintLine(Cat("Saved ", binding.name(), " ", Printable(where), "."));
  PrintLine(Cat("With `safehouse run --secret ", binding.name(), "`, ", binding.variables(0),
                " holds a placeholder that works only at ", Join(binding.hosts(), ", "), "."));
  return 0;
}

const CommandHandler kSecretSet("secret set", SetSecret);

}  // namespace
}  // namespace safehouse
