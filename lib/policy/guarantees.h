#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace safehouse {

// In the order of kGuarantees.
enum class Guarantee {
  kFiles,
  kFileMetadata,
  kNestedDenies,
  kByNameRules,
  kLiveGrants,
  kDenialLog,
  kProcesses,
  kHostSockets,
  kNestedSockets,
  kAbstractSockets,
  kNetworkOff,
  kNetworkAllowlist,
};

// The names that `doctor` prints and `require` takes.
struct GuaranteeInfo {
  std::string_view name;
  std::string_view meaning;
};

inline constexpr std::array<GuaranteeInfo, 12> kGuarantees{{
    {"files", "files outside the grants are closed"},
    {"file-metadata", "modes and times of files that cannot be written are protected"},
    {"nested-denies", "a deny inside a granted tree, such as the project's .env, holds"},
    {"by-name-rules", "a granted file survives a save by rename, and git's config is guarded"},
    {"live-grants", "`allow --session` opens files in a running session"},
    {"denial-log", "every refusal is recorded"},
    {"processes", "processes outside cannot be signalled, traced or read"},
    {"host-sockets", "Unix sockets outside the granted trees are out of reach"},
    {"nested-sockets", "the host's Unix sockets inside granted trees are out of reach"},
    {"abstract-sockets", "the host's abstract Unix sockets are out of reach"},
    {"network-off", "`--net off` leaves no route"},
    {"network-allowlist", "`--net allowlist` leaves no route but the gateway's"},
}};

constexpr std::string_view NameOf(Guarantee guarantee) {
  return kGuarantees.at(static_cast<size_t>(guarantee)).name;
}

// `recorded` is a session's list of v1::Guarantee.
template <typename Guarantees>
bool GuaranteeHolds(const Guarantees& recorded, Guarantee wanted) {
  return std::any_of(recorded.begin(), recorded.end(), [&](const auto& guarantee) {
    return guarantee.name() == NameOf(wanted) && guarantee.holds();
  });
}

}  // namespace safehouse
