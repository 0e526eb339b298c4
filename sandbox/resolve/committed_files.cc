#include "sandbox/resolve/committed_files.h"

#include <set>

#include "lib/base/file_times.h"
#include "lib/base/git_formats.h"
#include "lib/base/path_resolution.h"
#include "lib/base/quoting.h"
#include "sandbox/read_only_helper.h"
#include "sandbox/resolve/git_layout.h"

namespace safehouse {
namespace {

constexpr size_t kMaxAskedOneByOne = 100;
constexpr std::string_view kPlacesOfGit =
    "/usr/local/bin:/opt/homebrew/bin:/usr/bin:/bin:/run/current-system/sw/bin";

// By the path in the repository. Empty for one that HEAD lacks.
using BlobDigests = std::map<std::string, std::string, std::less<>>;

// A checkout may have turned each LF into CRLF.
std::string DigestOfLines(std::string_view content) {
  std::string lines;
  for (const char byte : content) {
    if (byte == '\n' && lines.ends_with('\r')) lines.pop_back();
    lines += byte;
  }
  return StableDigest(lines);
}

// The nearest folder with a `.git`. A repository that holds HOME is one of dotfiles, and says
// nothing about a project.
std::string RepositoryHolding(const v1::Policy& policy, const Redirects& redirects,
                              std::string_view path, CachedHost& host) {
  if (HasControlCharacter(path)) return {};
  for (std::string_view folder = ParentOf(path);
       folder != "/" && (folder == policy.workdir() || !IsWithin(policy.home(), folder));
       folder = ParentOf(folder)) {
    const mode_t type = host(HostPath(redirects, JoinPath(folder, ".git"))).type;
    if (type != 0) return std::string(type == S_IFLNK ? "" : folder);
  }
  return {};
}

class HeadReader {
 public:
  HeadReader(const v1::Policy& policy, const Redirects& redirects, std::string root)
      : policy_(policy),
        redirects_(redirects),
        root_(std::move(root)),
        dot_git_(HostPath(redirects, JoinPath(root_, ".git"))) {}

  // One answer of `cat-file --batch` for each name.
  Result<std::string> Blobs(const Strings& names) const {
    std::string wanted;
    for (const std::string& name : names) wanted += Cat("HEAD:", name, "\n");
    return Ask({"cat-file", "--batch"}, std::move(wanted));
  }

  // Adds an entry for each name.
  Result<> Learn(Strings names, BlobDigests& digests) const {
    for (const std::string& name : names) digests[name];
    // Git reads its trees afresh for each name, so with many it is quicker to list them once.
    const auto listing = names.size() > kMaxAskedOneByOne
                             ? Ask({"ls-tree", "-rz", "--name-only", "--full-tree", "HEAD"}, "")
                             : Fail("not asked");
    if (listing) {
      const auto listed = Split(*listing, '\0');
      const std::set<std::string_view> tracked(listed.begin(), listed.end());
      std::erase_if(names, [&](const std::string& name) { return !tracked.contains(name); });
    }
    const std::string answers = TRY(Blobs(names));
    std::string_view rest = answers;
    for (const std::string& name : names) {
      if (const auto blob = TakeGitBlob(rest)) digests[name] = DigestOfLines(*blob);
    }
    return {};
  }

  bool IsInWorkTree(const std::string& name) const {
    return FileType(HostPath(redirects_, JoinPath(root_, name))) != 0;
  }

  // Changes whenever HEAD moves. A session that forged it would only keep older answers alive.
  std::string Stamp() const {
    const auto read = [](const std::string& file) { return ReadFile(file, 8192).value_or(""); };
    std::string own = dot_git_;
    std::string common = dot_git_;
    std::string state = read(own + "/HEAD");
    if (state.empty()) {
      own = NormalizePath(GitPointerIn(read(dot_git_), "gitdir: "), root_);
      common = NormalizePath(GitPointerIn(read(own + "/commondir"), ""), own);
      own = HostPath(redirects_, own);
      common = HostPath(redirects_, common);
      state = read(own + "/HEAD");
    }
    if (!state.starts_with("ref: ")) return StableDigest(state);
    const std::string commit = read(JoinPath(common, GitPointerIn(state, "ref: ")));
    if (!commit.empty()) return StableDigest(commit);
    for (const std::string& table : {common + "/packed-refs", common + "/reftable/tables.list",
                                     own + "/reftable/tables.list"}) {
      struct stat status {};
      if (stat(table.c_str(), &status) == 0) state += Cat(status.st_ino, ChangeTimeMicros(status));
    }
    return StableDigest(state);
  }

 private:
  // Git is shown the repository's own data and never the files, so whatever a session has done to
  // that data, git can print a file's bytes only if they were in there already.
  Result<std::string> Ask(Strings arguments, std::string input) const {
    const auto git = FindProgram("git", kPlacesOfGit);
    if (!git) return Fail("git is not installed");
    arguments.insert(arguments.begin(), *git);
    Strings readable{dot_git_};
    for (const std::string& shared : policy_.git_directories()) {
      readable.push_back(HostPath(redirects_, shared));
    }
    if (const std::string common = FindGitLayout(root_).common_directory; !common.empty()) {
      readable.push_back(HostPath(redirects_, common));
    }
    const Environment environment{
        {"GIT_DIR", dot_git_}, {"GIT_CONFIG_NOSYSTEM", "1"}, {"GIT_NO_LAZY_FETCH", "1"}};
    ProcessOutput output =
        TRY(RunReadOnly({.arguments = arguments, .environment = environment, .directory = "/"},
                        readable, {.input = std::move(input), .timeout_seconds = 5}));
    if (output.status > 128) return Fail("git was killed");
    // What git cannot read it will not read next time either, so that is an answer too.
    return std::move(output.out);
  }

  const v1::Policy& policy_;
  const Redirects& redirects_;
  std::string root_;
  std::string dot_git_;
};

// The file has `header`, and then a line "DIGEST NAME" for each name.
BlobDigests RecallBlobs(const std::string& file, std::string_view header) {
  BlobDigests digests;
  const std::string text = ReadFile(file, 64 * kMebibyte).value_or("");
  if (!text.starts_with(header)) return digests;
  for (const std::string_view line : Split(std::string_view(text).substr(header.size()), '\n')) {
    const size_t space = line.find(' ');
    if (space != std::string_view::npos) {
      digests.emplace(line.substr(space + 1), line.substr(0, space));
    }
  }
  return digests;
}

Result<> RememberBlobs(const std::string& file, std::string text, const BlobDigests& digests) {
  for (const auto& [name, digest] : digests) text += Cat(digest, " ", name, "\n");
  TRY(MakeDirectories(std::string(ParentOf(file))));
  return WriteFileAtomically(file, text);
}

// It has a digest for each of `names` that is in HEAD. `file` is where answers are kept.
BlobDigests DigestsInHead(const HeadReader& head, Strings names, const std::string& file) {
  const auto header = [&] { return Cat("safehouse-committed 1\n", head.Stamp(), "\n"); };
  const std::string before = header();
  BlobDigests digests = RecallBlobs(file, before);
  std::erase_if(names, [&](const std::string& name) { return digests.contains(name); });
  if (names.empty()) return digests;
  // These would pile up until HEAD moves, and each one delays the masking of a new secret.
  std::erase_if(digests, [&](const auto& entry) {
    return entry.second.empty() && !head.IsInWorkTree(entry.first);
  });
  if (head.Learn(std::move(names), digests) && header() == before) {
    (void)RememberBlobs(file, before, digests);  // or else the next launch asks again
  }
  return digests;
}

}  // namespace

std::optional<std::string> CommittedContent(const v1::Policy& policy, const Redirects& redirects,
                                            const std::string& path) {
  CachedHost host;
  const std::string root = RepositoryHolding(policy, redirects, path, host);
  if (root.empty()) return std::nullopt;
  const std::string answer =
      HeadReader(policy, redirects, root).Blobs({std::string(RelativeTo(path, root))}).value_or("");
  std::string_view rest = answer;
  return std::optional<std::string>(TakeGitBlob(rest));
}

std::map<std::string, bool> CompareWithHead(const v1::Policy& policy, const Redirects& redirects,
                                            const Strings& paths,
                                            std::string_view state_directory) {
  std::map<std::string, Strings> by_repository;
  CachedHost host;
  for (const std::string& path : paths) {
    const std::string root = RepositoryHolding(policy, redirects, path, host);
    if (!root.empty()) by_repository[root].emplace_back(RelativeTo(path, root));
  }
  std::map<std::string, bool> tracked;
  for (const auto& [root, names] : by_repository) {
    const std::string file = Cat(state_directory, "/projects-v1/committed-", StableDigest(root));
    BlobDigests digests = DigestsInHead(HeadReader(policy, redirects, root), names, file);
    for (const std::string& name : names) {
      if (digests[name].empty()) continue;
      const Result<std::string> present = ReadFile(HostPath(redirects, JoinPath(root, name)));
      tracked[JoinPath(root, name)] = present && DigestOfLines(*present) == digests[name];
    }
  }
  return tracked;
}

}  // namespace safehouse
