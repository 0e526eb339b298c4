
#include <sys/resource.h>

#include <csignal>
#include <ctime>

#include "cli/team/helper/fetch.h"
#include "lib/base/git_formats.h"
#include "lib/base/paths.h"
#include "lib/base/process.h"
#include "lib/base/random.h"
#include "lib/compiler/team/manifest.h"

namespace safehouse {
namespace {

constexpr rlim_t kMaxPackBytes = 64 * kMebibyte;
constexpr time_t kAbandonedAfterSeconds = 3600;

// Clones that a killed process left behind.
void RemoveAbandonedClones(const std::string& scratch) {
  for (const auto& entry : ListDirectory(scratch).value_or(std::vector<DirectoryEntry>())) {
    const std::string path = JoinPath(scratch, entry.name);
    struct stat status {};
    if (entry.name.starts_with("clone-") && lstat(path.c_str(), &status) == 0 &&
        status.st_mtime < std::time(nullptr) - kAbandonedAfterSeconds) {
      (void)RemoveTree(path);
    }
  }
}

class GitClone {
 public:
  explicit GitClone(const v1::FetchRequest& request)
      : request_(request),
        directory_(JoinPath(request.scratch_directory(), Cat("clone-", RandomHex(8)))) {}
  GitClone(const GitClone&) = delete;
  GitClone& operator=(const GitClone&) = delete;
  ~GitClone() { (void)RemoveTree(directory_); }

  Result<> Clone(const SetSource& source) const {
    // The pack stays one file, which the limit on file size then bounds.
    Strings arguments{"-c",         "core.hooksPath=/dev/null",
                      "-c",         "transfer.unpackLimit=1",
                      "-c",         "fetch.unpackLimit=1",
                      "clone",      "--quiet",
                      "--bare",     "--no-local",
                      "--no-tags",  "--depth=1",
                      "--template="};
    if (!source.branch.empty()) arguments.push_back(Cat("--branch=", source.branch));
    arguments.insert(arguments.end(), {"--", source.location, directory_});
    TRY(Run(std::move(arguments)));
    return {};
  }

  Result<std::string> Query(Strings arguments, std::string input = {}) const {
    arguments.insert(arguments.begin(), Cat("--git-dir=", directory_));
    return Run(std::move(arguments), std::move(input));
  }

 private:
  Result<std::string> Run(Strings arguments, std::string input = {}) const {
    Environment environment = CurrentEnvironment();
    // Set when Safehouse is run from a git hook, and they would point git at that repository.
    for (const char* name : {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR",
                             "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE"}) {
      environment.erase(name);
    }
    if (!request_.ca_file().empty())
      environment.insert_or_assign("GIT_SSL_CAINFO", request_.ca_file());
    if (!request_.may_prompt()) {
      environment.insert_or_assign("GIT_TERMINAL_PROMPT", "0");
      environment.insert_or_assign("GCM_INTERACTIVE", "never");
      environment.insert_or_assign("SSH_ASKPASS_REQUIRE", "never");
    }
    arguments.insert(arguments.begin(), "git");
    const auto limit_file_size = [] {
      const rlimit limit{kMaxPackBytes, kMaxPackBytes};
      (void)setrlimit(RLIMIT_FSIZE, &limit);  // fails only where the limit is lower already
      return std::signal(SIGXFSZ, SIG_IGN) != SIG_ERR;
    };
    ProcessOutput output = TRY(CaptureProcess({.arguments = std::move(arguments),
                                               .environment = std::move(environment),
                                               .new_session = !request_.may_prompt(),
                                               .before_exec = limit_file_size},
                                              {std::move(input), request_.timeout_seconds()}));
    if (output.status == 0) return std::move(output.out);
    return Fail(Cat("git failed: ", Join(SplitList(output.err.substr(0, 600), '\n'), " ")),
                "check that `git clone` of the source works, and takes under 64 MiB");
  }

  const v1::FetchRequest& request_;
  std::string directory_;
};

}  // namespace

Result<v1::FetchedSet> FetchFromGit(const SetSource& source, const v1::FetchRequest& request) {
  TRY(MakeDirectories(request.scratch_directory()));
  RemoveAbandonedClones(request.scratch_directory());
  const GitClone clone(request);
  TRY(clone.Clone(source));
  if (!clone.Query({"rev-parse", "--verify", "--quiet", "HEAD"})) {
    return Fail("the repository's default branch has no commit",
                "push the signed set, or name its branch as URL#BRANCH");
  }
  const std::string listing =
      TRY(clone.Query({"ls-tree", "-r", "-z", "--long", Cat("HEAD:", source.folder)}));
  v1::FetchedSet set;
  SetBudget budget;
  std::string objects;
  for (const GitTreeEntry& entry : ParseGitTree(listing)) {
    if (IsHiddenPath(entry.path)) continue;
    if (!entry.is_plain_file) return NotAPlainFile(entry.path);
    TRY(budget.Admit(entry.path, entry.size));
    set.add_files()->set_path(entry.path);
    objects += Cat(entry.object, "\n");
  }
  const std::string contents = TRY(clone.Query({"cat-file", "--batch"}, objects));
  std::string_view rest = contents;
  for (v1::FetchedSet::File& file : *set.mutable_files()) {
    const std::optional<std::string_view> content = TakeGitBlob(rest);
    if (!content) return Fail(Cat("git cut ", file.path(), " short"), "try again");
    file.set_content(std::string(*content));
  }
  return set;
}

}  // namespace safehouse
