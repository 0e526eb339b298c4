#include "sandbox/launch/secrets/keyring.h"

#include "lib/base/platform.h"
#include "lib/base/process.h"

namespace safehouse {
namespace {

// Time enough for the user to unlock it.
constexpr int kKeyringSeconds = 120;
// Never the user's PATH, which may lead into a project.
constexpr std::string_view kKeyringToolPath =
    "/usr/bin:/bin:/usr/local/bin:/run/current-system/sw/bin";

Result<std::string> RunKeyringTool(Strings arguments, const std::string& input = {}) {
  const std::string name = kIsDarwin ? "security" : "secret-tool";
  const auto program = FindProgram(name, kKeyringToolPath);
  if (!program) return Fail(Cat(name, " is not installed"), "install libsecret's tools");
  arguments.insert(arguments.begin(), *program);
  const auto output =
      CaptureProcess({.arguments = arguments, .directory = "/"}, {input, kKeyringSeconds});
  if (output && output->status == 0) return std::string(Trim(output->out));
  const std::string why(output ? Trim(output->err) : output.error().cause);
  return Fail(Cat("the keyring did not answer: ", why.empty() ? "no such item" : why),
              "unlock it, or set the secret again");
}

Strings ForItem(const char* keychain_verb, const char* service_verb, const std::string& item) {
  if (kIsDarwin) return {keychain_verb, "-s", "safehouse", "-a", item};
  return {service_verb, "service", "safehouse", "account", item};
}

}  // namespace

Result<> PutInKeyring(const std::string& item, const std::string& text) {
  // `security -i` reads a command as one line of at most 4096 bytes.
  constexpr size_t kMaxKeychainText = 3900;
  Strings arguments = ForItem("add-generic-password", "store", item);
  if (kIsDarwin) {
    if (text.size() > kMaxKeychainText) return Fail("the value is too long for the Keychain");
    TRY(RunKeyringTool({"-i"}, Cat(Join(arguments, " "), " -w ", text, "\n")));
  } else {
    arguments.insert(arguments.begin() + 1, Cat("--label=Safehouse ", item));
    TRY(RunKeyringTool(arguments, text));
  }
  if (TRY(ReadFromKeyring(item)) != text) return Fail("the keyring did not keep the value");
  return {};
}

Result<std::string> ReadFromKeyring(const std::string& item) {
  Strings arguments = ForItem("find-generic-password", "lookup", item);
  if (kIsDarwin) arguments.emplace_back("-w");
  return RunKeyringTool(arguments);
}

Result<> RemoveFromKeyring(const std::string& item) {
  TRY(RunKeyringTool(ForItem("delete-generic-password", "clear", item)));
  return {};
}

}  // namespace safehouse
