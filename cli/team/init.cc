#include "lib/base/file_edits.h"
#include "lib/base/json.h"
#include "lib/base/paths.h"
#include "lib/base/quoting.h"
#include "lib/term/command.h"
#include "lib/term/output.h"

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

# A ceiling on trial: what it would refuse is recorded, and nothing is refused.
# [trial]
# files.deny = ["~/legal"]

# A way past the ceiling, for one repository or for some users.
# [[exception]]
# remote = "git.example.com/acme/billing"
# expires = 2030-01-31
# why = "Payment sandbox"
# network.allow = ["sandbox.pay.example"]

# A secret's binding. Each member gives the value, with `safehouse secret set npm`.
# [secret.npm]
# env = "NPM_TOKEN"
# host = "npm.example.com"

# Rules for particular repositories.
# [[repository]]
# remote = "git.example.com/platform/*"
# locked.files.deny = ["./customer-data"]

# Members' audit logs, as OTLP.
# [export]
# endpoint = "https://otel.example.com"
# detail = true  # also each command, changed file, brokered request and address

# `safehouse policy check` and `safehouse team sign` fail if an edit breaks these.
[expect.denied]
read = ["~/.aws/credentials"]
)";

std::string TeamNameFrom(std::string_view text) {
  std::string name = ToLower(text.substr(0, 64));
  for (char& byte : name) {
    if (!IsAsciiWord({&byte, 1}, "_")) byte = '-';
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
  return Report(
      arguments, JsonObject().Text("name", name).Text("file", file),
      Cat("wrote ", Printable(file), " for team ", name, "\nedit it, then: safehouse team sign ",
          ShellQuote(arguments.operands[0]), " --key KEY"));
}

const CommandHandler kTeamInitCommand("team init", RunTeamInit);

}  // namespace
}  // namespace safehouse
