#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "safehouse/v1/policy.pb.h"

// Every key of the policy format, as data. The reader, approvals and the ceiling all follow it.
namespace safehouse {

enum class Key {
  kPath,  // becomes FileRules
  kEnable,
  kRequire,
  kNetworkMode,
  kAllowHost,
  kDenyHost,
  kCaFile,
  kPinHost,
  kPassVariable,
  kSetVariable,
  kDefaultVariable,
  kCommands,
  kDarwinAllow,
  kDarwinDeny,
  kExpectAllowed,
  kExpectDenied,
  kForbid,
  kDenyVariable,
  kFollow,
  kSettingVariable,
  kKeyVariable,
  kRedactMode,
  kReveal,
  kRunRepo,
  kRunCopy,
  kRunSecret,
  kAskEnabled,
  kAskSeconds,
  kAskNotify,
  kAskTellAgent,
  kUndoEnabled,
  kUndoSize,
  kUndoDays,
  kTimeLimit,
  kMemoryLimit,
  kProcessLimit,
  kKillOnExit,
  kGitPush,
  kGitProtect,
};

// Bits of KeyInfo::places.
inline constexpr uint32_t kInPolicy = 1;
inline constexpr uint32_t kInCeiling = 2;
inline constexpr uint32_t kInModuleTable = 4;
inline constexpr uint32_t kUnderDarwin = 8;  // nowhere but directly in [darwin]
inline constexpr uint32_t kInModule = 16;
inline constexpr uint32_t kInException = 32;

struct KeyInfo {
  std::string_view name;  // dotted: "files.read"
  Key key;
  uint32_t places;
  // It can only take access away, so a project's file needs no approval for it.
  bool narrows;
  std::string_view plain_words;  // completes "The file would ..."
  v1::FileRule::Effect effect = v1::FileRule::EFFECT_UNSPECIFIED;
  uint32_t access = 0;
};

std::span<const KeyInfo> AllKeys();

// Null if there is no such key in any of `places`.
const KeyInfo* FindKey(std::string_view name, uint32_t places);

}  // namespace safehouse
