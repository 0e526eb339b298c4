#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "lib/compiler/compiler.h"

namespace safehouse {

// Compiling is a function of the request and the governance alone, and launches in one project
// repeat both. Remembers the latest few results. Thread-safe.
class CompileCache {
 public:
  using Shared = std::shared_ptr<const v1::CompileResponse>;

  // `compile` must depend on nothing but `request` and `governance`.
  Result<Shared> Get(const v1::CompileRequest& request, const Governance& governance,
                     const std::function<Result<v1::CompileResponse>()>& compile);

 private:
  struct Entry {
    std::string request;
    Governance governance;
    Shared response;
  };

  std::mutex mutex_;
  std::deque<Entry> entries_;
};

}  // namespace safehouse
