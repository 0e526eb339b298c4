#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <vector>

#include "lib/base/path_resolution.h"
#include "lib/base/strings.h"
#include "lib/policy/evaluator.h"
#include "sandbox/resolve/committed_files.h"
#include "sandbox/resolve/redirects.h"
#include "sandbox/resolve/secret_files.h"

// The default rules for secrets go by name, and a name is not the whole story: a `.env` that is
// committed is no secret, nor is an `.npmrc` without a token. These settle it, file by file.
namespace safehouse {

// True if a default deny names the file, and it is open because it is no secret.
bool IsExempted(const Verdict& verdict);

struct SuspectFile {
  std::string path;
  const v1::FileRule* rule = nullptr;  // the deny that names it
  bool is_secret = true;
  bool is_tracked = false;  // known only of a secret, after ClearKnownFiles
};

// The default or content deny that closes `path`, or would if the file there were a secret.
const v1::FileRule* RuleWithASay(const Evaluator& evaluator, const std::string& path);

// The file at `path`, if a default or content rule has a say in it. Reads the file for the latter.
std::optional<SuspectFile> ExamineFile(const Evaluator& evaluator, const Redirects& redirects,
                                       const std::string& path, mode_t type);

// Clears each file whose bytes a session wrote, or are those in its repository's HEAD.
void ClearKnownFiles(const v1::Policy& policy, const Redirects& redirects,
                     std::string_view state_directory, std::vector<SuspectFile>& files);

// A deny of `path` alone, with the origin, the lock and the view of `rule`.
v1::FileRule DenyLike(const v1::FileRule& rule, std::string_view path, uint32_t layer);

// The literal rule that closes or exempts `file`, if it needs one. A later `revision` outranks
// the rules made from earlier ones.
std::optional<v1::FileRule> RuleForFile(const Evaluator& evaluator, const SuspectFile& file,
                                        uint32_t revision = 0);

// A session can chmod a folder so that no search sees into it, and chmod it back later. Returns the
// rule that closes a folder that cannot be searched, unless it is beyond the session anyway.
std::optional<v1::FileRule> RuleForUnsearchable(const Evaluator& evaluator,
                                                const Redirects& redirects,
                                                const std::string& folder);

// A line for a gitignore file that matches `path` alone; empty if it is outside the project.
std::string GitExcludeLine(const v1::Policy& policy, std::string_view path);

// True for a default pattern of the project's secrets, or a team's locked copy of one.
bool IsSecretPattern(const v1::FileRule& rule);

// True if those patterns should hold in this granted folder too. They do not in HOME, a tool's
// settings and the system's folders, whose keys are what a grant is for.
bool MayHoldProject(const v1::Policy& policy, const ResolvedPath& granted);

}  // namespace safehouse
