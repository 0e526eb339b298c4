#pragma once

#include <string>
#include <string_view>

#include "lib/base/paths.h"
#include "safehouse/v1/launch.pb.h"

namespace safehouse {

using Redirects = google::protobuf::RepeatedPtrField<v1::Redirect>;

// Where the host keeps what the session sees at `path`.
inline std::string HostPath(const Redirects& redirects, std::string_view path) {
  const v1::Redirect* deepest = nullptr;
  for (const v1::Redirect& redirect : redirects) {
    if (IsWithin(path, redirect.path()) &&
        (deepest == nullptr || redirect.path().size() > deepest->path().size())) {
      deepest = &redirect;
    }
  }
  return deepest == nullptr ? std::string(path)
                            : JoinPath(deepest->source(), RelativeTo(path, deepest->path()));
}

}  // namespace safehouse
