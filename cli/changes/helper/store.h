#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "lib/base/result.h"
#include "lib/base/unique_fd.h"
#include "safehouse/v1/copies.pb.h"

// Where copies are kept. In STATE/copies/v1/ID:
//
//   lock        held for as long as a session runs on the copy, or a command changes it
//   launched    a session has run, and nobody has yet seen that none of its processes is left
//   kept        it has been seen to hold work, so only `discard` removes it
//   info        CopyInfo; written last, so a folder without it is debris
//   policy      the latest session's Policy
//   contents    the starting bytes of files, end to end
//   lower/      dependencies that an overlay carries, if there is one
//   history/N/  baseline after N applies; journal and replaced files of the Nth
//   pending/    an apply or undo under way
//   work/       all that a session can write: tree/NAME, and git/ for a linked worktree
namespace safehouse::copy {

Result<> ReadMessage(const std::string& path, google::protobuf::MessageLite& message);
Result<> WriteMessage(const std::string& path, const google::protobuf::MessageLite& message);

struct Copy {
  std::string id;
  std::string directory;
  v1::CopyInfo info;

  std::string Path(std::string_view name) const;
  std::string HistoryPath(uint32_t generation) const;
  const std::string& project() const { return info.project().original(); }

  // How many applies are in force.
  uint32_t Generation() const;

  // Waits up to `patience_millis`, as a session's warden outlives its command by a moment. Fails
  // with EWOULDBLOCK, also while a session outlives its warden.
  Result<UniqueFd> Lock(int patience_millis = 2000) const;
  bool IsInUse() const;
};

class Store {
 public:
  // With a `work_directory`, each copy's work/ is a folder of that instead.
  explicit Store(std::string_view state_directory, std::string work_directory = {});

  const std::string& directory() const { return directory_; }
  std::string WorkPath(std::string_view id) const;

  // Most recently used first. A copy that cannot be read goes to `damaged`.
  std::vector<Copy> List(std::vector<Error>* damaged = nullptr) const;

  // By a unique start of its id or of one of its sessions' ids. "last" is the latest copy of the
  // project that holds `place`.
  Result<Copy> Find(std::string_view name, std::string_view place) const;

  // Makes the folder of a new copy, and returns its lock.
  Result<UniqueFd> Reserve(const Copy& copy) const;
  // The caller holds the copy's lock.
  Result<> Remove(const Copy& copy) const;
  // Removes what an interrupted Reserve or Remove left.
  void RemoveDebris() const;

  // Waits until no other command is changing a project or the list of copies.
  Result<UniqueFd> LockAll() const;

 private:
  std::string directory_;
  std::string work_directory_;
};

// The processes of a session that can still reach the copy. The warden holds the copy's lock for
// them, so this matters once it has been killed.
std::vector<pid_t> FindSurvivors(const Copy& copy);

}  // namespace safehouse::copy
