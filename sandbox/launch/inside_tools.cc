#include "sandbox/launch/inside_tools.h"

#include "lib/base/diagnostics.h"
#include "lib/base/json.h"
#include "lib/base/paths.h"
#include "lib/base/platform.h"
#include "lib/base/quoting.h"
#include "lib/base/unix_socket.h"
#include "lib/ipc/answerers.h"
#include "lib/ipc/briefing.h"
#include "lib/ipc/handover.h"
#include "lib/policy/features.h"
#include "sandbox/launch/secrets/trusted_tools.h"
#include "sandbox/resolve/command_lookup.h"

namespace safehouse {
namespace {

// Without `feature` a stand-in can still ask, unless a `broad` one makes the real programs work.
bool HasBridge(const v1::Policy& policy, Feature feature, std::string_view broad) {
  return HasFeature(policy, feature) ||
         (HasDesktop() && !HasModule(policy, kIsDarwin ? broad : "gui"));
}

Strings StandIns(const v1::Policy& policy) {
  Strings names;
  if (HasBridge(policy, Feature::kOpenUrls, "open-apps")) names = {"xdg-open", "open"};
  if (HasBridge(policy, Feature::kPasteImages, "clipboard")) {
    for (const std::string_view name :
         Split(kIsDarwin ? "pbcopy pbpaste pngpaste" : "xclip xsel wl-copy wl-paste", ' ')) {
      names.emplace_back(name);
    }
  }
  return names;
}

Result<> MakeFolder(int directory, const char* name) {
  if (mkdirat(directory, name, 0700) != 0)
    return FailWithErrno("cannot create the session's", name);
  return {};
}

Result<> Link(const std::string& program, int directory, std::string_view name) {
  if (symlinkat(program.c_str(), directory, Cat("bin/", name).c_str()) == 0) return {};
  return FailWithErrno("cannot create the session's", name);
}

void AddArguments(Launch& launch, const Strings& arguments) {
  const auto after_program = static_cast<ptrdiff_t>(IndexOfProgram(launch.command)) + 1;
  launch.command.insert(launch.command.begin() + after_program, arguments.begin(), arguments.end());
}

// Each of these three ways adds to the user's own settings, and edits none of their files.

Result<> BriefClaude(Launch& launch, int directory, const std::string& path) {
  JsonObject events;
  for (const char* event : {"SessionStart", "PostToolUse", "PostToolUseFailure"}) {
    const std::string command = ShellJoin({Cat(path, "/bin/", kBriefingProgram), event});
    events.Objects(event,
                   {JsonObject().Objects(
                       "hooks", {JsonObject().Text("type", "command").Text("command", command)})});
  }
  TRY(MakeFolder(directory, "safehouse"));
  TRY(MakeFolder(directory, "safehouse/hooks"));
  TRY(WriteInfoFile(directory, "safehouse/hooks/hooks.json",
                    JsonObject().Object("hooks", events).Render()));
  std::string& plugins = launch.environment["CLAUDE_CODE_PLUGIN_DIRS"];
  plugins += Cat(plugins.empty() ? "" : ":", path, "/safehouse");
  return {};
}

Result<> BriefCodex(Launch& launch, int /*directory*/, const std::string& path) {
  AddArguments(launch, {"-c", Cat("mcp_servers.safehouse={command=",
                                  JsonString(Cat(path, "/bin/", kBriefingProgram)),
                                  R"(,args=["mcp"],env_vars=["SAFEHOUSE_DENIALS"]})")});
  return {};
}

// In a terminal, Gemini stops at each start to ask about a folder that its user has not trusted.
bool GeminiWouldAskAbout(const std::string& path, const Launch& launch) {
  const bool has_prompt = std::ranges::any_of(launch.command, [](const std::string& word) {
    return word == "-p" || word == "--prompt" || word.starts_with("--prompt=");
  });
  if (has_prompt || isatty(STDIN_FILENO) == 0) return false;
  const std::string trusted =
      JoinPath(launch.resolution.policy().home(), ".gemini/trustedFolders.json");
  return FileType(RealPath(trusted).value_or("")) != S_IFREG ||
         ReadFile(trusted).value_or("").find(JsonString(path)) == std::string::npos;
}

Result<> BriefGemini(Launch& launch, int directory, const std::string& path) {
  // Its subcommands do not know the option, and misread what follows it.
  const bool has_subcommand = std::ranges::any_of(launch.command, [](const std::string& word) {
    return Contains(Split("mcp extension extensions skill skills hook hooks gemma models", ' '),
                    word);
  });
  if (has_subcommand || GeminiWouldAskAbout(path, launch)) return {};
  TRY(MakeFolder(directory, "safehouse"));
  TRY(WriteInfoFile(directory, "safehouse/GEMINI.md", kBriefing));
  AddArguments(launch, {Cat("--include-directories=", path, "/safehouse")});
  return {};
}

using Brief = Result<> (*)(Launch&, int, const std::string&);

Brief HowToBrief(const v1::Policy& policy) {
  // A list of commands would refuse our own, on every turn.
  if (!policy.ask().tell_agent() || policy.has_commands()) return nullptr;
  for (const v1::Module& module : policy.modules()) {
    if (!module.is_command()) continue;
    if (module.name() == "claude-code") return BriefClaude;
    if (module.name() == "codex") return BriefCodex;
    if (module.name() == "gemini") return BriefGemini;
  }
  return nullptr;
}

}  // namespace

bool HasDesktop() {
  return kIsDarwin || !GetVariable("DISPLAY").empty() || !GetVariable("WAYLAND_DISPLAY").empty();
}

bool HasDesktopBridges(const v1::Policy& policy) { return !StandIns(policy).empty(); }

bool MayListPortOwners(const v1::Policy& policy) {
  return HasFeature(policy, Feature::kProcessControl) && !policy.has_commands() &&
         policy.network().mode() <= v1::NETWORK_MODE_OPEN;
}

Result<> ProvideInsideTools(Launch& launch, int directory, const std::string& path) {
  launch.inside_listener = TRY(ListenUnixIn(directory, handover::kInsideSocket));
  const v1::Policy& policy = launch.resolution.policy();
  Strings names = StandIns(policy);
  const Brief brief = HowToBrief(policy);
  if (brief != nullptr) names.emplace_back(kBriefingProgram);
  if (HasFeature(policy, Feature::kGh) && !policy.has_commands()) names.emplace_back("gh");
  if (MayListPortOwners(policy) && FindProgram("lsof", launch.resolution.search_path()))
    names.emplace_back("lsof");
  if (names.empty()) return {};
  TRY(MakeFolder(directory, "bin"));
  const std::string& prefix = launch.install_prefix;
  TRY(Link(JoinPath(prefix, "bin/safehouse"), directory, "safehouse"));
  for (const std::string& name : names) {
    TRY(Link(Cat(prefix, "/libexec/safehouse/", kCommandsProgram), directory, name));
  }
  launch.environment["PATH"].insert(0, path + "/bin:");
  // A login shell may set PATH anew, but bash still takes functions from its variables.
  for (const char* name : {"gh", "lsof"}) {
    if (!Contains(names, name)) continue;
    launch.environment[Cat("BASH_FUNC_", name, "%%")] =
        Cat("() { ", ShellQuote(Cat(path, "/bin/", name)), " \"$@\"; }");
  }
  if (Contains(names, launch.command[0]) && !policy.has_commands())
    launch.stand_in = Cat(path, "/bin/", launch.command[0]);
  if (Contains(names, "xdg-open")) launch.environment["BROWSER"] = path + "/bin/xdg-open";
  return brief == nullptr ? Result<>() : brief(launch, directory, path);
}

void StartNotifier(const ResolvedPolicy& resolution) {
  const v1::Asking& ask = resolution.policy().ask();
  if (!ask.enabled() || !ask.notify() || !HasDesktop() ||
      IsPresent(resolution.options().locations.state_directory, Answerer::kNotifier)) {
    return;
  }
  const Result<> started =
      FindOwnProgram(kCommandsProgram).and_then([&](const std::string& program) {
        return StartDetached({.arguments = {program, "requests", "--notify"},
                              .environment = DesktopVariables(CurrentEnvironment()),
                              .directory = "/"});
      });
  if (!started) PrintWarning(Cat("no notifications: ", started.error().cause), started.error().fix);
}

}  // namespace safehouse
