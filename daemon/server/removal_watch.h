#pragma once

#include <string>

#include "lib/base/result.h"
#include "lib/base/unique_fd.h"

namespace safehouse {

// A descriptor that becomes readable when an entry of `directory` may have been removed, or the
// directory itself removed or renamed.
class RemovalWatch {
 public:
  static Result<RemovalWatch> Open(const std::string& directory);

  int descriptor() const { return events_.get(); }
  // Discards what has been reported, without blocking.
  void Drain() const;

 private:
  UniqueFd events_;
  UniqueFd directory_;  // kqueue watches a descriptor
};

}  // namespace safehouse
