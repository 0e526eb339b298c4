#pragma once

#include <string_view>

// Names that the client and the warden agree on.
namespace safehouse::handover {

// The warden's end of the socket to the client.
inline constexpr int kClientSocket = 3;

// Descriptors in a WardenHandover.
inline constexpr std::string_view kInfoDirectory = "info";
inline constexpr std::string_view kNetwork = "network";
inline constexpr std::string_view kListener = "listener";
inline constexpr std::string_view kUserNamespace = "user-namespace";
inline constexpr std::string_view kMountNamespace = "mount-namespace";
inline constexpr std::string_view kMemoryRelay = "memory-relay";
inline constexpr std::string_view kStagingMount = "staging";
inline constexpr std::string_view kInsideListener = "inside";

// Files in the info directory.
// The GIT_SSH_COMMAND that the stand-in for ssh falls back to.
inline constexpr std::string_view kOwnSshVariable = "SAFEHOUSE_SSH_COMMAND";
inline constexpr std::string_view kDenialsFile = "denials";
inline constexpr std::string_view kGitExcludesFile = "git-excludes";
inline constexpr std::string_view kInsideSocket = "warden";

}  // namespace safehouse::handover
