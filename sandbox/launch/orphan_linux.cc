#include <fcntl.h>
#include <spawn.h>

#include "lib/base/platform.h"
#include "lib/base/process.h"
#include "lib/ipc/handover.h"
#include "sandbox/launch/orphan.h"

namespace safehouse {
namespace {

class SpawnPlan {
 public:
  explicit SpawnPlan(int socket) {
    posix_spawn_file_actions_init(&actions_);
    posix_spawnattr_init(&attributes_);
    error_ = posix_spawnattr_setflags(&attributes_, POSIX_SPAWN_SETSID);
    Note(posix_spawn_file_actions_adddup2(&actions_, socket, handover::kClientSocket));
    for (int fd = 0; fd < handover::kClientSocket; ++fd) {
      Note(posix_spawn_file_actions_addopen(&actions_, fd, "/dev/null", O_RDWR, 0));
    }
    Note(posix_spawn_file_actions_addclosefrom_np(&actions_, handover::kClientSocket + 1));
    Note(posix_spawn_file_actions_addchdir_np(&actions_, "/"));
  }
  SpawnPlan(const SpawnPlan&) = delete;
  SpawnPlan& operator=(const SpawnPlan&) = delete;
  ~SpawnPlan() {
    posix_spawn_file_actions_destroy(&actions_);
    posix_spawnattr_destroy(&attributes_);
  }

  // Returns an errno value, or 0.
  int Spawn(char* const* argv) const {
    if (error_ != 0) return error_;
    return posix_spawn(nullptr, argv[0], &actions_, &attributes_, argv, ProcessEnvironment());
  }

 private:
  void Note(int error) { error_ = error_ != 0 ? error_ : error; }

  posix_spawn_file_actions_t actions_{};
  posix_spawnattr_t attributes_{};
  int error_ = 0;
};

}  // namespace

Result<> StartOrphan(const std::string& program, int socket) {
  const SpawnPlan plan(socket);
  const Strings arguments{program};
  const std::vector<char*> pointers = PointerArray(arguments);
  char* const* const argv = pointers.data();
  // A fork would cost us a page fault for each page that we write afterwards. The child shares our
  // memory, so it only spawns, which allocates nothing, and exits.
  const pid_t go_between = vfork();  // NOLINT(clang-analyzer-security.insecureAPI.vfork)
  if (go_between == 0) _exit(plan.Spawn(argv));  // NOLINT(clang-analyzer-unix.Vfork)
  if (go_between < 0) return FailWithErrno("cannot start", program);
  WaitForExit(go_between);
  return {};
}

}  // namespace safehouse
