#include "lib/ipc/answerers.h"

#include <sys/file.h>

#include <map>
#include <mutex>

#include "lib/base/files.h"
#include "lib/base/paths.h"

namespace safehouse {
namespace {

std::string PresencePath(std::string_view state_directory, Answerer answerer) {
  return JoinPath(state_directory,
                  answerer == Answerer::kNotifier ? "notifier.lock" : "follower.lock");
}

}  // namespace

// With a shared lock, so that two wardens that look at once do not take each other for an answerer.
bool IsPresent(std::string_view state_directory, Answerer answerer) {
  const UniqueFd file(open(PresencePath(state_directory, answerer).c_str(), O_RDONLY | O_CLOEXEC));
  return file && flock(file.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

Result<std::shared_ptr<UniqueFd>> AnnouncePresence(std::string_view state_directory,
                                                   Answerer answerer) {
  static std::mutex mutex;
  static auto& locks = *new std::map<Answerer, std::weak_ptr<UniqueFd>>;
  const std::lock_guard guard(mutex);
  if (auto held = locks[answerer].lock()) {
    if (answerer == Answerer::kFollower) return held;
    return Fail("another program shows the notifications already", "end that one first");
  }
  const std::string path = PresencePath(state_directory, answerer);
  auto file = std::make_shared<UniqueFd>(TRY(OpenFile(path, O_RDWR | O_CREAT)));
  if (flock(file->get(), LOCK_EX) != 0) return FailWithErrno("cannot lock", path);
  locks[answerer] = file;
  return file;
}

}  // namespace safehouse
