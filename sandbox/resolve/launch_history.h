#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/result.h"
#include "lib/base/strings.h"
#include "lib/base/unique_fd.h"
#include "safehouse/v1/policy.pb.h"

// What sessions leave in the state directory for later launches. The client reads it as files,
// since asking the daemon would cost the launch a round trip.
namespace safehouse {

// True if WritePeriods records the tree that `rule` grants.
bool KeepsWriteHistory(const v1::FileRule& rule);

// Records, for each tree that a session may write, from when to when it could. Until End, and for
// good if the warden is killed, the period stays open.
class WritePeriods {
 public:
  static Result<WritePeriods> Begin(std::string_view state_directory, const v1::Policy& policy);
  // For a grant that is made while the session runs.
  Result<> Add(std::string_view state_directory, const v1::FileRule& rule);
  void End() const;

 private:
  struct OpenPeriod {
    std::string file;
    off_t offset = 0;
  };
  std::vector<OpenPeriod> periods_;
};

// True if `path` last changed while a session could write there.
bool SessionMayHaveWritten(std::string_view state_directory, const std::string& path);
// Those of `paths` for which that is so. It reads each record once.
Strings SessionMayHaveWrittenAmong(std::string_view state_directory, const Strings& paths);

// True if `path` last changed while a session had a grant of exactly `tree`.
bool ChangedWhileGranted(std::string_view state_directory, std::string_view tree,
                         const std::string& path);

// Stricter, since a session can bring an old file to a new path by moving its folder. Returns those
// of `path` and its folders that last changed while a session could have put them there.
Strings SessionMayHavePlaced(std::string_view state_directory, const std::string& path);

// What a full search found; nothing if none is on record. `search` spells out its root and
// patterns.
std::optional<Strings> RecallSearch(std::string_view state_directory, std::string_view search);
Result<> RememberSearch(std::string_view state_directory, std::string_view search,
                        const Strings& paths);

// Secrets that a warden has found since, so that the next launch closes them before the exec.
Strings RecallSecrets(std::string_view state_directory, std::string_view workdir);
Result<> RememberSecrets(std::string_view state_directory, std::string_view workdir,
                         const Strings& paths);

// The root of each repository that a session has reached under a team's restrictions.
Strings RecallRepositories(std::string_view state_directory);
Result<> RememberRepository(std::string_view state_directory, std::string_view root);

// True if some session, past or running, was granted writing at `path` or above it.
bool WasEverWritable(std::string_view state_directory, std::string_view path);

}  // namespace safehouse
