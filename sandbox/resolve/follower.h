#pragma once

#include "sandbox/resolve/resolution_draft.h"
#include "sandbox/resolve/setup_memory.h"

namespace safehouse {

inline constexpr std::string_view kFollowSource = "builtin:your-setup";

// Something that a link, a settings file or a variable of the user's names.
struct NamedPath {
  enum class Use {
    kFile,         // read
    kFileOrTree,   // read
    kPrograms,     // read, a folder on PATH
    kCache,        // written, a folder that may not exist yet
    kOwnSettings,  // written, a file or a folder of an agent's own
    kOwnData,      // the same, where the agent keeps only data
    kRedacted,     // read, a file that the caller keeps from showing a secret
  };
  std::string path;
  Use use = Use::kFile;
  std::string named_by;  // for `why` and for warnings: "~/.gitconfig", "PATH"
};

// Opens what the user's own set-up names. The one place that decides whom to believe, and what
// stays closed whoever names it.
class Follower {
 public:
  explicit Follower(ResolutionDraft& draft)
      : draft_(draft), memory_(draft.options().locations.state_directory) {}

  ResolutionDraft& draft() { return draft_; }
  SetupMemory& memory() { return memory_; }
  std::string Shown(std::string_view path) const;

  // Empty if `path` is the user's own. Otherwise it, or the folders above it, that a session could
  // have written or moved there. Call it after reading the file.
  Strings Doubts(const std::string& path) const;
  Strings DoubtsOfLink(const ResolvedPath::Hop& link);
  // True if the links on the way are the user's own. With `warn`, says so if one is not.
  bool TrustsLinks(const ResolvedPath& resolved, bool warn);
  // This link was the user's own before a session could have made it again.
  void Vouch(const ResolvedPath::Hop& link) {
    vouched_.push_back(Cat(link.path, "\n", link.target));
  }

  // Returns true if this added a grant. Says why if the path has to stay closed.
  bool Open(const NamedPath& named);

 private:
  bool IsExposed(const std::string& path) const;
  std::string Objection(const NamedPath& named, const ResolvedPath& target, bool writes) const;
  void Withhold(const NamedPath& named, const std::string& path, std::string_view why);
  void Grant(const NamedPath& named, const std::string& path, bool writes);

  ResolutionDraft& draft_;
  SetupMemory memory_;
  Strings vouched_;
};

// The fix for what Follower::Doubts has found.
std::string FixForDoubts(const Strings& doubts, std::string_view target);

}  // namespace safehouse
