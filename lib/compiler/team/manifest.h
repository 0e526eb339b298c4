#pragma once

#include <map>
#include <string>
#include <string_view>

#include "lib/compiler/team/minisign.h"
#include "lib/compiler/team_set.h"
#include "safehouse/v1/teams.pb.h"

// What a signed set is made of. The manifest lists every file's SHA-256, and is itself signed.
// Line ends are read as LF throughout, since a git checkout may change them.
namespace safehouse {

inline constexpr std::string_view kManifestName = "team.manifest";
inline constexpr std::string_view kSignatureSuffix = ".minisig";
inline constexpr std::string_view kSignatureName = "team.manifest.minisig";
inline constexpr size_t kMaxSetFiles = 256;
inline constexpr size_t kMaxSetBytes = size_t{4} << 20;

// The fix for a set that is not as it was signed.
inline constexpr const char* kSignAgain =
    "ask whoever keeps the set to run `safehouse team sign` again";

// Names that start with a dot, such as .git, are no part of a set: neither signed nor read.
bool IsHiddenPath(std::string_view path);

// Relative, shallow, and spelled alike on every file system and in a URL.
Result<> CheckSetPath(std::string_view path);

// Counts files against the limits, before they are read.
class SetBudget {
 public:
  Result<> Admit(std::string_view path, size_t size);

 private:
  size_t files_ = 0;
  size_t bytes_ = 0;
};

// Checks names and limits, and makes line ends LF.
Result<SetFiles> FilesOf(const v1::FetchedSet& set);

struct Manifest {
  std::string team;
  int64_t version = 0;
  std::map<std::string, std::string, std::less<>> digests;  // by path
  int format = 1;  // 2 reads the same, and makes Safehouse 0.1 ask for an upgrade

  static Manifest Of(const TeamSet& set, const SetFiles& files);
  static Result<Manifest> Parse(std::string_view text);
  std::string Text() const;
};

// Hands a team over to another key from one version on. Signed by the key before it.
struct KeyRotation {
  std::string team;
  int64_t version = 0;
  PublicKey successor;

  static bool IsPath(std::string_view path);
  static Result<KeyRotation> Parse(std::string_view text);
  std::string Path() const;
  std::string Text() const;
};

// Where a set is published.
struct SetSource {
  enum class Kind { kDirectory, kGit, kHttps };

  Kind kind = Kind::kDirectory;
  std::string location;
  // From URL#BRANCH or URL#BRANCH:FOLDER, for git.
  std::string branch;
  std::string folder;

  // A directory is an absolute path. "git+" in front forces git.
  static Result<SetSource> Parse(std::string_view text);
};

}  // namespace safehouse
