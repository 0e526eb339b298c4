#include "daemon/approvals/compile_cache.h"

#include "lib/ipc/canonical.h"

namespace safehouse {
namespace {

constexpr size_t kCachedResults = 4;
constexpr size_t kMaxCachedRequestBytes = 65536;

}  // namespace

Result<CompileCache::Shared> CompileCache::Get(
    const v1::CompileRequest& request, const Governance& governance,
    const std::function<Result<v1::CompileResponse>()>& compile) {
  std::string key = CanonicalBytes(request);
  std::unique_lock lock(mutex_);
  for (const Entry& entry : entries_) {
    if (entry.request == key && entry.governance == governance) return entry.response;
  }
  lock.unlock();
  Shared response = std::make_shared<const v1::CompileResponse>(TRY(compile()));
  // A policy given by name may be read from a file, which can change.
  const bool reads_files =
      std::any_of(request.policies().begin(), request.policies().end(),
                  [](const v1::PolicyOption& option) { return !option.has_file(); });
  if (reads_files || key.size() > kMaxCachedRequestBytes) return response;
  lock.lock();
  if (entries_.size() == kCachedResults) entries_.pop_back();
  entries_.push_front({std::move(key), governance, response});
  return response;
}

}  // namespace safehouse
