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
  const Strings modules = Mapped(policy.modules(), &v1::Module::name);
  JsonObject json;
  json.Text("target", policy.platform() == v1::PLATFORM_DARWIN ? "darwin" : "linux");
  json.Text("workdir", policy.workdir()).Texts("modules", modules).Text("profile", profile);
  return Report(arguments, json, profile);
}

const CommandHandler kProfile("profile", PrintProfile);

}  // namespace
}  // namespace safehouse
