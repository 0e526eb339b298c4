#include "lib/compiler/keys.h"

#include <array>

#include "lib/policy/rules.h"

namespace safehouse {
namespace {

using Rule = v1::FileRule;
constexpr uint32_t kAnywhere = kInPolicy | kInCeiling;
constexpr uint32_t kProbe = v1::ACCESS_READ | v1::ACCESS_CONNECT;

constexpr auto kKeys = std::to_array<KeyInfo>({
    {"enable", Key::kEnable, kInPolicy | kInException, false, "enable"},
    {"require", Key::kRequire, kAnywhere, true, "require the guarantee"},
    {"forbid", Key::kForbid, kInCeiling, true, "forbid"},
    {"credentials", Key::kPath, kInModuleTable, true, "close", Rule::DENY, kDenyAll},
    {"files.read", Key::kPath, kInPolicy | kInException, false, "read", Rule::ALLOW, kGrantRead},
    {"files.write", Key::kPath, kInPolicy | kInException, false, "read and write", Rule::ALLOW,
     kGrantWrite},
    {"files.stat", Key::kPath, kInPolicy, false, "see metadata of", Rule::ALLOW, v1::ACCESS_STAT},
    {"files.readonly", Key::kPath, kAnywhere, true, "not write", Rule::DENY, kDenyWrite},
    {"files.deny", Key::kPath, kAnywhere, true, "not read or write", Rule::DENY, kDenyAll},
    {"files.quiet", Key::kPath, kInPolicy, false, "hide refused reads of", Rule::QUIET, kProbe},
    {"files.quiet_writes", Key::kPath, kInPolicy, false, "hide refused writes to", Rule::QUIET,
     v1::ACCESS_WRITE},
    {"files.sensitive", Key::kPath, kInPolicy, true, "mark as sensitive", Rule::SENSITIVE, 0},
    {"files.watch", Key::kPath, kInPolicy, true, "report changes to", Rule::WATCH,
     v1::ACCESS_WRITE},
    {"files.follow", Key::kFollow, kInModule, false, "open what is named in"},
    {"network.mode", Key::kNetworkMode, kAnywhere | kInException, false, "set the network to"},
    {"network.allow", Key::kAllowHost, kAnywhere | kInException, false, "connect to"},
    {"network.deny", Key::kDenyHost, kAnywhere, true, "not connect to"},
    {"network.sockets", Key::kPath, kInPolicy | kInException, false, "use the socket", Rule::ALLOW,
     kGrantConnect},
    {"network.deny_sockets", Key::kPath, kAnywhere, true, "not use the socket", Rule::DENY,
     v1::ACCESS_CONNECT},
    {"network.ca_file", Key::kCaFile, kInPolicy, false, "trust the certificates in"},
    {"network.hosts", Key::kPinHost, kInPolicy, false, "pin the address of"},
    {"env.pass", Key::kPassVariable, kInPolicy | kInException, false, "see the variable"},
    {"env.set", Key::kSetVariable, kInPolicy, false, "set the variable"},
    {"env.default", Key::kDefaultVariable, kInPolicy, false, "set, where unset, the variable"},
    {"env.settings", Key::kSettingVariable, kInModule, false, "see, unless it is a credential,"},
    {"env.keys", Key::kKeyVariable, kInModule, true, "say that it withholds"},
    {"env.deny", Key::kDenyVariable, kInCeiling, true, "not see the variable"},
    {"commands.allow", Key::kCommands, kAnywhere | kInException, true, "execute nothing but"},
    {"redact.mode", Key::kRedactMode, kAnywhere, false, "set the mode for secret files to"},
    {"redact.reveal", Key::kReveal, kInPolicy, false, "see in dotenv files the value of"},
    {"run.repo", Key::kRunRepo, kInPolicy, false, "work in the whole repository:"},
    {"run.copy", Key::kRunCopy, kInPolicy, false, "work on a copy:"},
    {"run.secrets", Key::kRunSecret, kInPolicy, false, "use the stored secret"},
    {"ask.enabled", Key::kAskEnabled, kAnywhere, false, "ask you about what is refused:"},
    {"ask.seconds", Key::kAskSeconds, kInPolicy, false,
     "hold a refused call for this many seconds:"},
    {"ask.notify", Key::kAskNotify, kInPolicy, false, "ask through desktop notifications:"},
    {"ask.tell_agent", Key::kAskTellAgent, kInPolicy, false, "tell the agent about Safehouse:"},
    {"undo.enabled", Key::kUndoEnabled, kAnywhere, false, "save what undo needs:"},
    {"undo.max_size", Key::kUndoSize, kInPolicy, false, "limit what all sessions save for undo to"},
    {"undo.keep_days", Key::kUndoDays, kInPolicy, false,
     "keep what undo needs for this many days:"},
    {"limits.timeout", Key::kTimeLimit, kAnywhere | kInException, true, "end a session after"},
    {"limits.memory", Key::kMemoryLimit, kAnywhere | kInException, true,
     "limit a session's memory to"},
    {"limits.processes", Key::kProcessLimit, kAnywhere | kInException, true,
     "limit a session's processes to"},
    {"limits.kill_on_exit", Key::kKillOnExit, kAnywhere, true,
     "end what the command leaves running:"},
    {"git.push", Key::kGitPush, kAnywhere | kInException, true, "limit its pushes to the branches"},
    {"git.protect", Key::kGitProtect, kAnywhere, true, "protect the branches"},
    {"allow", Key::kDarwinAllow, kInPolicy | kUnderDarwin, false, "use the macOS operation"},
    {"deny", Key::kDarwinDeny, kAnywhere | kUnderDarwin, true, "not use the macOS operation"},
    {"expect.allowed.read", Key::kExpectAllowed, kInPolicy, true, "reading", {}, v1::ACCESS_READ},
    {"expect.allowed.write", Key::kExpectAllowed, kInPolicy, true, "writing", {}, v1::ACCESS_WRITE},
    {"expect.allowed.connect",
     Key::kExpectAllowed,
     kInPolicy,
     true,
     "connecting to",
     {},
     v1::ACCESS_CONNECT},
    {"expect.denied.read", Key::kExpectDenied, kInPolicy, true, "reading", {}, v1::ACCESS_READ},
    {"expect.denied.write", Key::kExpectDenied, kInPolicy, true, "writing", {}, v1::ACCESS_WRITE},
    {"expect.denied.connect",
     Key::kExpectDenied,
     kInPolicy,
     true,
     "connecting to",
     {},
     v1::ACCESS_CONNECT},
});

}  // namespace

std::span<const KeyInfo> AllKeys() { return kKeys; }

const KeyInfo* FindKey(std::string_view name, uint32_t places) {
  for (const KeyInfo& info : kKeys) {
    if (info.name == name && (info.places & places) != 0) return &info;
  }
  return nullptr;
}

}  // namespace safehouse
