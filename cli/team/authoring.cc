#include "lib/base/files.h"
#include "lib/base/json.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/ipc/policy_helper.h"
#include "lib/term/command.h"
#include "lib/term/hidden_prompt.h"
#include "lib/term/output.h"
#include "safehouse/v1/teams.pb.h"

namespace safehouse {
namespace {

constexpr std::string_view kStarterSet = R"(
# Raise it for every change: members refuse a set that is not newer than theirs.
version = 1
# offline_days = 30  # after this long without a sync, no session starts

# Defaults. A member's own policy can add to them or override them.
[files]
# read = ["/opt/company-sdk"]

# The ceiling. No option, project file or live grant gets past it.
[locked]
forbid = ["wide-read"]

[locked.files]
deny = ["~/.aws"]

# [locked.network]
# mode = "allowlist"
# allow = ["api.anthropic.com", "*.example.com"]

# Rules for particular repositories.
# [[repository]]
# remote = "git.example.com/platform/*"
# locked.files.deny = ["./customer-data"]

# Members' audit logs, as OTLP.
# [export]
# endpoint = "https://otel.example.com"

# `safehouse policy check` and `safehouse team sign` fail if an edit breaks these.
[expect.denied]
read = ["~/.aws/credentials"]
)";

Result<> CreateNewFile(const std::string& path, std::string_view content, mode_t mode) {
  const UniqueFd file = TRY(OpenFile(path, O_WRONLY | O_CREAT | O_EXCL, mode));
  TRY(WriteAll(file.get(), content));
  if (fsync(file.get()) != 0) return FailWithErrno("cannot write", path);
  return {};
}

std::string TeamNameFrom(std::string_view text) {
  std::string name = ToLower(text.substr(0, 64));
  for (char& byte : name) {
    const bool is_plain =
        (byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9') || byte == '_';
    if (!is_plain) byte = '-';
  }
  name.erase(0, name.find_first_not_of('-'));
  return name.empty() ? "team" : name;
}

Result<int> RunTeamInit(const Arguments& arguments) {
  const std::string directory = NormalizePath(arguments.operands[0], TRY(RealPath(".")));
  const std::string name =
      TeamNameFrom(arguments.Last("name").value_or(std::string(BaseName(directory))));
  const std::string file = JoinPath(directory, "team.toml");
  if (FileType(file) != 0) return Fail(Cat(file, " exists already"), "edit it, and sign the set");
  TRY(MakeDirectories(directory, 0777));
  TRY(CreateNewFile(file, Cat("name = \"", name, "\"", kStarterSet), 0666));
  PrintLine(arguments.Has("json") ? JsonObject().Text("name", name).Text("file", file).Render()
                                  : Cat("wrote ", Printable(file), " for team ", name,
                                        "\nedit it, then: safehouse team sign ",
                                        ShellQuote(arguments.operands[0]), " --key KEY"));
  return 0;
}

Result<std::string> ChoosePassphrase(const Arguments& arguments) {
  if (isatty(STDIN_FILENO) == 0 || arguments.Has("no-passphrase")) return "";
  std::string passphrase = TRY(PromptHidden("Passphrase for the key (empty for none)"));
  if (passphrase.empty() || TRY(PromptHidden("Once more")) == passphrase) return passphrase;
  return Fail("the passphrases differ; no key was made", "try again");
}

Result<int> RunTeamKeygen(const Arguments& arguments) {
  const std::string& secret = arguments.operands[0];
  const std::string published = secret + ".pub";
  for (const std::string& path : {secret, published}) {
    if (FileType(path) != 0) return Fail(Cat(path, " exists already"), "choose another name");
  }
  v1::MakeKeyRequest request;
  request.set_passphrase(TRY(ChoosePassphrase(arguments)));
  const auto files = TRY(CallPolicyHelper<v1::KeyFiles>("keygen", request));
  TRY(CreateNewFile(secret, files.secret_key(), 0600));
  TRY(CreateNewFile(published, files.public_key(), 0644));
  const bool encrypted = !request.passphrase().empty();
  if (arguments.Has("json")) {
    PrintLine(JsonObject()
                  .Text("key_id", files.key_id())
                  .Text("secret_key", secret)
                  .Text("public_key", published)
                  .Bool("encrypted", encrypted)
                  .Render());
    return 0;
  }
  PrintLine(Cat("made key ", files.key_id()));
  Print(FormatColumns(
      {{Cat("  ", Printable(secret)), Cat("signs sets", encrypted ? "" : ", with no passphrase",
                                          ": keep it where no session can read it")},
       {Cat("  ", Printable(published)), "give this to the members"}}));
  return 0;
}

Result<std::string> AskPassphrase() {
  if (isatty(STDIN_FILENO) != 0) return PromptHidden("Passphrase of the key");
  const std::string input = TRY(ReadAll(STDIN_FILENO, 4096));
  return input.substr(0, input.find_first_of("\r\n"));
}

Result<v1::SignResponse> SignByHelper(const Arguments& arguments, std::string successor) {
  const std::optional<std::string> key = arguments.Last("key");
  if (!key)
    return Fail("signing needs the secret key", "add --key KEY; `team keygen KEY` makes one");
  v1::SignRequest request;
  request.set_directory(TRY(RealPath(arguments.operands[0])));
  request.set_secret_key(TRY(ReadFile(*key)));
  request.set_successor(std::move(successor));
  auto response = TRY(CallPolicyHelper<v1::SignResponse>("sign", request));
  if (response.needs_passphrase()) {
    request.set_passphrase(TRY(AskPassphrase()));
    if (request.passphrase().empty()) {
      return Fail("the key has a passphrase",
                  "type it on a terminal, or pipe it to standard input");
    }
    response = TRY(CallPolicyHelper<v1::SignResponse>("sign", request));
  }
  for (const v1::Notice& warning : response.warnings()) PrintWarning(warning.text(), warning.fix());
  return response;
}

std::string SigningAsJson(const v1::SignResponse& response) {
  return JsonObject()
      .Text("name", response.team())
      .Number("version", response.version())
      .Text("key_id", response.key_id())
      .Texts("files", response.files())
      .Render();
}

Result<int> RunTeamSign(const Arguments& arguments) {
  const v1::SignResponse response = TRY(SignByHelper(arguments, ""));
  PrintLine(arguments.Has("json")
                ? SigningAsJson(response)
                : Cat("signed ", response.team(), " version ", response.version(), " with key ",
                      response.key_id(), "\npublish: team.manifest, team.manifest.minisig, ",
                      Join(response.files(), ", ")));
  return 0;
}

Result<int> RunTeamRotate(const Arguments& arguments) {
  const std::optional<std::string> file = arguments.Last("to");
  std::string successor = file ? TRY(ReadFile(*file)) : "";
  if (successor.empty()) return Fail("rotating needs the new public key", "add --to NEW.pub");
  const v1::SignResponse response = TRY(SignByHelper(arguments, std::move(successor)));
  PrintLine(arguments.Has("json")
                ? SigningAsJson(response)
                : Cat("key ", response.key_id(), " takes over from version ", response.version(),
                      "\nnow sign with it: safehouse team sign ", ShellQuote(arguments.operands[0]),
                      " --key NEW"));
  return 0;
}

const CommandRegistration kTeamInitCommand("team init", [] {
  return Command{
      .name = "team init",
      .operands = "DIR",
      .summary = "Start a team's policy set",
      .options = {{"name", "NAME", "The team's name (default: the directory's)"}, kJsonOption},
      .examples = {{"safehouse team init acme", "write acme/team.toml"}},
      .min_operands = 1,
      .max_operands = 1,
      .run = RunTeamInit};
});

const CommandRegistration kTeamKeygenCommand("team keygen", [] {
  return Command{
      .name = "team keygen",
      .operands = "KEY",
      .summary = "Make a signing key, KEY and KEY.pub, in minisign's formats",
      .options = {{"no-passphrase", "", "Ask for none, even on a terminal"}, kJsonOption},
      .examples = {{"safehouse team keygen ~/.ssh/acme", "in a folder that sessions cannot read"}},
      .min_operands = 1,
      .max_operands = 1,
      .run = RunTeamKeygen};
});

const CommandRegistration kTeamSignCommand("team sign", [] {
  return Command{
      .name = "team sign",
      .operands = "DIR",
      .summary = "Check a set, and sign it as a whole",
      .details = "Off a terminal, the key's passphrase is read from standard input.",
      .options = {{"key", "KEY", "The secret key"}, kJsonOption},
      .examples = {{"safehouse team sign acme --key ~/.ssh/acme", "then commit and push"}},
      .min_operands = 1,
      .max_operands = 1,
      .run = RunTeamSign};
});

const CommandRegistration kTeamRotateCommand("team rotate", [] {
  return Command{.name = "team rotate",
                 .operands = "DIR",
                 .summary = "Hand a set over to a new key, by a statement that the old one signs",
                 .details = "Raise `version` first, and afterwards sign the set with the new key.",
                 .options = {{"key", "OLD", "The secret key so far"},
                             {"to", "NEW.pub", "The new public key"},
                             kJsonOption},
                 .examples = {{"safehouse team rotate acme --key old --to new.pub",
                               "members follow at their next sync"}},
                 .min_operands = 1,
                 .max_operands = 1,
                 .run = RunTeamRotate};
});

}  // namespace
}  // namespace safehouse
