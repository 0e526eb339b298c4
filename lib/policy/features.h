#pragma once

#include <array>
#include <string_view>

#include "lib/policy/rules.h"

namespace safehouse {

// The features that change how a session is enforced, beyond the rules in their modules. Each gives
// up part of the boundary, so one search for its name finds every place that does.
enum class Feature {
  kFastWrites,
  kGh,
  kGitHooks,
  kGitRemote,
  kGitSign,
  kHostSockets,
  kHostTmp,
  kIde,
  kOpenUrls,
  kPasteImages,
  kProcessControl,
  kProjectSecrets
};

constexpr std::string_view NameOf(Feature feature) {
  constexpr std::array kNames{"fast-writes", "gh",           "git-hooks",       "git-remote",
                              "git-sign",    "host-sockets", "host-tmp",        "ide",
                              "open-urls",   "paste-images", "process-control", "project-secrets"};
  return kNames.at(static_cast<size_t>(feature));
}

inline bool HasFeature(const v1::Policy& policy, Feature feature) {
  return HasModule(policy, NameOf(feature));
}

}  // namespace safehouse
