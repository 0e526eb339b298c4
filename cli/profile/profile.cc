#include "lib/base/json.h"
#include "lib/term/command.h"
#include "lib/term/output.h"
#include "sandbox/resolve/prepare.h"
#include "sandbox/resolve/profile_text.h"

namespace safehouse {
namespace {

Result<int> PrintProfile(const Arguments& arguments) {
  LaunchOptions options = TRY(ReadLaunchOptions(arguments, arguments.operands));
  const ResolvedPolicy resolution = TRY(PreparePolicy(std::move(options)));
  PrintWarnings(resolution);
  if (arguments.Has("explain")) TRY(WriteAll(STDERR_FILENO, Explain(resolution)));
  const v1::Policy& policy = resolution.policy();
  const std::string profile = TRY(RenderProfile(policy));
  if (!arguments.Has("json")) {
    Print(profile);
    return 0;
  }
  Strings modules;
  for (const v1::Module& module : policy.modules()) modules.push_back(module.name());
  PrintLine(JsonObject()
                .Text("target", policy.platform() == v1::PLATFORM_DARWIN ? "darwin" : "linux")
                .Text("workdir", policy.workdir())
                .Texts("modules", modules)
                .Text("profile", profile)
                .Render());
  return 0;
}

Command DescribeProfile() {
  Command command{
      .operands = "[-- CMD...]",
      .summary = "Print the profile that a command would run under",
      .details = "CMD only selects an agent's module, and need not be installed.",
      .options = PolicyOptions(),
      .examples = {{"safehouse profile -- claude", "Every rule, with where it comes from"},
                   {"safehouse profile --target darwin -- codex > codex.sb",
                    "Seatbelt text for sandbox-exec -f, on any machine"}},
      .takes_command_line = true,
      .run = PrintProfile};
  command.options.insert(command.options.begin(),
                         {{"target", "PLATFORM", "darwin or linux (default: this machine's)"},
                          {"explain", "", "Also summarise the policy on standard error"},
                          kJsonOption});
  return command;
}

const CommandRegistration kProfile("profile", DescribeProfile);

}  // namespace
}  // namespace safehouse
