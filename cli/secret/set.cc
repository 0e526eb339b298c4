#include <map>

#include "cli/secret/secrets.h"
#include "lib/base/files.h"
#include "lib/base/quoting.h"
#include "lib/ipc/audit_note.h"
#include "lib/policy/secret_binding.h"
#include "lib/term/command.h"
#include "lib/term/output.h"
#include "sandbox/launch/secrets/secret_store.h"

namespace safehouse {
namespace {

// Without an option of the user's own, the binding is a team's if one has that name.
Result<v1::StoredSecret> ReadSecretBinding(const Arguments& arguments, const SecretStore& store) {
  const std::string name = ToLower(arguments.operands.front());
  TRY(CheckSecretName(name));
  std::map<std::string_view, Strings> given;
  for (const std::string_view option : Split(kBindingOptions, ' ')) {
    for (const std::string& list : arguments.All(option)) {
      const Strings items = SplitList(list, ',');
      if (items.empty()) return Fail(Cat("--", option, " is empty"), "give it a value");
      given[option].insert(given[option].end(), items.begin(), items.end());
    }
  }
  v1::StoredSecret secret;
  const TeamSecrets offered = given.empty() ? TRY(FetchTeamSecrets()) : TeamSecrets();
  const Result<v1::StoredSecret> old = store.Load(name);
  if (const v1::TeamSecret* teams = FindTeamSecret(offered, name, old ? old->team() : "")) {
    // A new value is no approval of a new host.
    if (old && !FollowsTeam(*old, *teams)) {
      PrintWarning(Cat("team ", teams->team(), " binds it otherwise, and your own binding stays"),
                   Cat("safehouse secret approve ", name));
      *secret.mutable_binding() = old->binding();
      secret.set_team(old->team());
      return secret;
    }
    *secret.mutable_binding() = teams->binding();
    secret.set_team(teams->team());
    // Before the value is typed, since giving it is what approves these hosts.
    (void)WriteAll(STDERR_FILENO, Printable(Cat("Team ", teams->team(), " binds it as ",
                                                DescribeBinding(teams->binding()))) +
                                      "\n");
    return secret;
  }
  *secret.mutable_binding() =
      TRY(MakeBinding(name, [&](std::string_view option) { return given[option]; }));
  return secret;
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
  v1::StoredSecret secret = TRY(ReadSecretBinding(arguments, store));
  for (const Error& doubt : DoubtsAbout(secret.binding())) PrintWarning(doubt.cause, doubt.fix);
  const std::string where = TRY(TakeSecretValue(arguments, secret));
  TRY(store.Save(secret));
  const v1::SecretBinding& binding = secret.binding();
  RecordAction("secret.set", binding.name(), DescribeBinding(binding));
  return Report(arguments, SecretAsJson(secret),
                Cat("Saved ", binding.name(), " ", Printable(where),
                    ".\nWith `safehouse run --secret ", binding.name(), "`, ", binding.variables(0),
                    " holds a placeholder that works only at ", Join(binding.hosts(), ", "), "."));
}

const CommandHandler kSecretSet("secret set", SetSecret);

}  // namespace
}  // namespace safehouse
