// Each module's macOS profile, judged by a reader of Seatbelt text.
#include "lib/compiler/catalogue.h"
#include "sandbox/darwin/seatbelt/compiler.h"
#include "tests/unit/lib/compiler/compiled.h"
#include "tests/unit/policies/secrets.h"
#include "tests/unit/sandbox/seatbelt/oracle/oracle.h"

namespace safehouse::test {
namespace {

SeatbeltOracle ProfileWith(const Strings& modules) {
  Launch launch;
  launch.request.set_platform(v1::PLATFORM_DARWIN);
  launch.request.set_home("/Users/ann");
  launch.request.set_workdir("/Users/ann/app");
  for (const std::string& name : modules) launch.Enable(name);
  return SeatbeltOracle(Must(CompileSeatbelt(launch.Policy(), {})));
}

// `need` is "read PATH", "write PATH", "connect PATH", "lookup NAME" or a bare operation.
bool Meets(const SeatbeltOracle& profile, const std::string& need) {
  const size_t space = need.find(' ');
  if (space == std::string::npos) return profile.Allows({.operation = need});
  const std::string verb = need.substr(0, space);
  const std::string target = ExpandHome(need.substr(space + 1), "/Users/ann");
  if (verb == "lookup") return profile.AllowsName("mach-lookup", "global-name", target);
  if (verb == "connect") return profile.AllowsSocket(target);
  return profile.AllowsPath(Cat("file-", verb, "-data"), target);
}

// One thing that each module exists to allow, and that no session has without it.
const std::map<std::string, std::string> kNeeds{
    {"1password", "connect ~/Library/Group Containers/2BUA8C4S2C.com.1password/t/agent.sock"},
    {"agent-browser", "connect ~/.agent-browser/default.sock"},
    {"agent-safehouse", "read ~/.ssh/known_hosts"},
    {"all-agents", "write ~/.gemini/settings.json"},
    {"all-apps", "read /Applications/Claude.app/Contents/Info.plist"},
    {"browser-native-messaging",
     "write ~/Library/Application Support/Google/Chrome/NativeMessagingHosts/a.json"},
    {"chromium-full", "read /Applications/Google Chrome.app/Contents/Info.plist"},
    {"chromium-headless", "lookup org.chromium.Chromium.MachPortRendezvousServer.1"},
    {"cleanshot", "read ~/Library/Application Support/CleanShot/media/a.png"},
    {"clipboard", "lookup com.apple.pasteboard.1"},
    {"cloud-credentials", "read ~/.aws/credentials"},
    {"database-credentials", "read ~/.pgpass"},
    {"cloud-storage", "lookup com.apple.FileProvider"},
    {"docker", "connect ~/.docker/run/docker.sock"},
    {"electron", "lookup com.apple.MTLCompilerService"},
    {"gpu", "lookup com.apple.MTLCompilerService"},
    {"gui", "lookup com.apple.windowserver.active"},
    {"host-tmp", "write /private/tmp/a"},
    {"ide", "read ~/.claude/ide/1.lock"},
    {"keychain", "lookup com.apple.SecurityServer"},
    {"kubectl", "write ~/.kube/config"},
    {"lldb", "read ~/.lldbinit"},
    {"macos-gui", "lookup com.apple.dock.fullscreen"},
    {"macos-windows", "lookup com.apple.windowserver.active"},
    {"microphone", "device-microphone"},
    {"open-apps", "lsopen"},
    {"playwright-chrome", "read /Applications/Google Chrome.app/Contents/Info.plist"},
    {"process-control", "lookup com.apple.sysmond"},
    {"shell-init", "read ~/.zshrc"},
    {"spotlight", "lookup com.apple.metadata.mds"},
    {"ssh", "connect /private/tmp/com.apple.launchd.abc/Listeners"},
    {"tool-credentials", "read ~/.config/gh/hosts.yml"},
    {"toolchain-writes", "write ~/.nvm/versions/a"},
    {"vscode", "write ~/Library/Application Support/Code/a"},
    {"wide-read", "read ~/Documents/a"},
    {"xcode", "write ~/Library/Developer/Xcode/DerivedData/a"},
    {"aider", "write ~/.aider.model.settings.yml"},
    {"amp", "write ~/.config/amp/settings.json"},
    {"auggie", "write ~/.augment/session.json"},
    {"claude-code", "write ~/.claude.json.tmp.1.abc"},
    {"cline", "write ~/Documents/Cline/Rules/a.md"},
    {"codex", "write ~/.codex/auth.json"},
    {"copilot-cli", "write ~/Library/Caches/copilot/a"},
    {"cursor-agent", "write ~/.cursor/cli-config.json"},
    {"droid", "write ~/.factory/auth.json"},
    {"gemini", "write ~/.gemini/oauth_creds.json"},
    {"goose", "write ~/.config/goose/config.yaml"},
    {"kilo-code", "write ~/.kilocode/a"},
    {"opencode", "write ~/.local/share/opencode/auth.json"},
    {"pi", "write ~/.pi/agent/auth.json"},
    {"claude-app", "write ~/Library/Application Support/Claude/a"},
    {"codex-app", "lookup com.openai.codex.MachPortRendezvousServer.1"},
    {"cursor-app", "write ~/Library/Application Support/Cursor/a"},
    {"vscode-app", "write ~/.vscode/extensions/a"}};

// The only modules that open one of the listed secrets, and the start of its path.
const std::multimap<std::string, std::string> kOpensOnPurpose{
    {"1password", "~/.config/op"},     {"cloud-credentials", "~/.aws"},
    {"cloud-credentials", "~/.azure"}, {"cloud-credentials", "~/.config/gcloud"},
    {"docker", "~/.docker"},           {"kubectl", "~/.kube"}};

bool OpensOnPurpose(const std::string& module, const std::string& secret) {
  const auto [first, last] = kOpensOnPurpose.equal_range(module);
  return std::any_of(first, last,
                     [&](const auto& entry) { return secret.starts_with(entry.second); });
}

TEST(DarwinProfiles, TheDefaultAllowsOrdinaryWorkAndNoSecret) {
  const SeatbeltOracle profile = ProfileWith({});
  for (const char* need :
       {"read /usr/bin/git", "read /Library/Developer/CommandLineTools/usr/bin/clang",
        "read /opt/homebrew/bin/node", "read /private/etc/ssl/cert.pem", "read ~/.gitconfig",
        "write /dev/null", "write ~/app/main.c", "write ~/Library/Caches/go-build/a",
        "write ~/Library/Caches/pip/a", "lookup com.apple.trustd.agent", "ipc-posix-sem"}) {
    EXPECT_TRUE(Meets(profile, need)) << need;
  }
  for (const Strings& secrets : {kSecretsEverywhere, kSecretsOfDarwin}) {
    for (const std::string& secret : secrets)
      EXPECT_FALSE(Meets(profile, "read " + secret)) << secret;
  }
  for (const auto& [module, need] : kNeeds) EXPECT_FALSE(Meets(profile, need)) << need;
  EXPECT_FALSE(Meets(profile, "write /dev/ttys001"));
}

TEST(DarwinProfiles, EachModuleAllowsItsNeedAndNoOtherSecret) {
  // These have nothing to show in a profile without a project on disk, or on macOS, or only hosts.
  const Strings without_need{"project-secrets",
                             "git-hooks",
                             "host-sockets",
                             "fast-writes",
                             "github-downloads",
                             "google-downloads",
                             "open-urls",
                             "paste-images",
                             "git-remote",
                             "git-sign",
                             "gh"};
  for (const BuiltInModule& module : Must(Catalogue::Get())->modules()) {
    if (IsAlwaysOn(module)) continue;
    SCOPED_TRACE(module.name);
    const SeatbeltOracle profile = ProfileWith({module.name});
    if (!Contains(without_need, module.name)) {
      ASSERT_TRUE(kNeeds.contains(module.name)) << "add the new module to kNeeds";
      EXPECT_TRUE(Meets(profile, kNeeds.at(module.name)));
    }
    const bool has_tokens = module.name == "tool-credentials" || module.name == "agent-safehouse";
    for (const std::string& secret : kSecretsEverywhere) {
      if (has_tokens && !secret.starts_with("~/.ssh") && !secret.starts_with("~/.aws")) continue;
      EXPECT_EQ(Meets(profile, "read " + secret), OpensOnPurpose(module.name, secret)) << secret;
    }
    for (const std::string& secret : kSecretsOfDarwin) {
      if (secret.starts_with("~/Library/Keychains") && Meets(profile, kNeeds.at("keychain")))
        continue;
      EXPECT_FALSE(Meets(profile, "read " + secret)) << secret;
    }
  }
}

// An agent that cannot read these may run without its company's rules, and say nothing.
TEST(DarwinProfiles, EachAgentReadsItsManagedSettingsAndCannotChangeThem) {
  const std::string support = "/Library/Application Support/";
  const std::string managed = "/Library/Managed Preferences/";
  const std::map<std::string, Strings> files{
      {"amp", {support + "ampcode/managed-settings.json"}},
      {"auggie", {"/private/etc/augment/settings.json"}},
      {"claude-code",
       {support + "ClaudeCode/managed-settings.json", managed + "com.anthropic.claudecode.plist",
        managed + "ann/com.anthropic.claudecode.plist"}},
      {"codex", {"/private/etc/codex/requirements.toml", managed + "ann/com.openai.codex.plist"}},
      {"copilot-cli",
       {support + "GitHubCopilot/managed-settings.json", managed + "com.github.copilot.plist"}},
      {"cursor-agent", {support + "Cursor/hooks.json"}},
      {"droid", {support + "Factory/settings.json"}},
      {"gemini", {support + "GeminiCli/settings.json"}},
      {"goose", {"/private/etc/goose/config.yaml"}},
      {"kilo-code", {support + "kilo/kilo.json"}},
      {"opencode",
       {support + "opencode/opencode.json", managed + "ann/ai.opencode.managed.plist"}}};
  const SeatbeltOracle plain = ProfileWith({});
  for (const auto& [agent, paths] : files) {
    const SeatbeltOracle profile = ProfileWith({agent});
    for (const std::string& path : paths) {
      EXPECT_TRUE(Meets(profile, "read " + path)) << path;
      EXPECT_FALSE(Meets(profile, "write " + path) || Meets(plain, "read " + path)) << path;
    }
    EXPECT_FALSE(Meets(profile, Cat("read ", managed, "ann/com.example.vpn.plist"))) << agent;
  }
}

TEST(DarwinProfiles, AnAgentThatAsksTheSystemForManagedSettingsGetsOnlyItsOwn) {
  for (const auto& [agent, domain] :
       {std::pair{"codex", "com.openai.codex"}, {"copilot-cli", "com.github.copilot"}}) {
    const SeatbeltOracle profile = ProfileWith({agent});
    EXPECT_TRUE(Meets(profile, "lookup com.apple.cfprefsd.daemon"));
    EXPECT_TRUE(profile.AllowsName("user-preference-read", "preference-domain", domain));
    EXPECT_FALSE(profile.AllowsName("user-preference-write", "preference-domain", domain));
    EXPECT_FALSE(profile.AllowsName("user-preference-read", "preference-domain", "com.apple.mail"));
  }
}

TEST(DarwinProfiles, AgentSafehouseRestoresThatToolsDefaults) {
  const SeatbeltOracle profile = ProfileWith({"agent-safehouse"});
  for (const char* need : {"write /private/tmp/a",
                           "write /private/var/folders/aa/bb/T/a",
                           "lsopen",
                           "read ~/.ssh/config",
                           "write ~/.npmrc",
                           "write ~/.pypirc",
                           "write ~/.cargo/credentials.toml",
                           "write ~/.cargo/bin/a",
                           "write ~/.config/gh/hosts.yml",
                           "write ~/.pyenv/shims/a",
                           "write ~/go/bin/a",
                           "write ~/.m2/settings.xml",
                           "write ~/.sdkman/a",
                           "write ~/.rbenv/a",
                           "write ~/.composer/auth.json",
                           "write ~/perl5/a",
                           "write ~/.hex/hex.config",
                           "write ~/.bun/bin/a",
                           "write ~/.deno/bin/a",
                           "write ~/.agents/a",
                           "write ~/.config/mise/config.toml",
                           "write ~/Library/pnpm/a"}) {
    EXPECT_TRUE(Meets(profile, need)) << need;
  }
  for (const char* closed : {"connect /private/tmp/com.apple.launchd.abc/Listeners",
                             "connect /private/var/run/docker.sock", "read ~/.ssh/id_ed25519"}) {
    EXPECT_FALSE(Meets(profile, closed)) << closed;
  }
}

}  // namespace
}  // namespace safehouse::test
