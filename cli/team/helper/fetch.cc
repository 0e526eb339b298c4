#include "cli/team/helper/fetch.h"

#include "cli/team/helper/http.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/compiler/team/manifest.h"

namespace safehouse {
namespace {

// Opens each name beneath its parent's descriptor, so that no link is followed at any point.
Result<> ReadFolder(const UniqueFd& folder, const std::string& prefix, SetBudget& budget,
                    v1::FetchedSet& set) {
  constexpr int kFlags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
  auto entries = TRY(ListDirectory(UniqueFd(openat(folder.get(), ".", kFlags))));
  std::sort(entries.begin(), entries.end(), [](auto& a, auto& b) { return a.name < b.name; });
  for (const DirectoryEntry& entry : entries) {
    if (IsHiddenPath(entry.name)) continue;
    const std::string path = prefix + entry.name;
    if (entry.type != S_IFDIR && entry.type != S_IFREG) return NotAPlainFile(path);
    const UniqueFd opened(openat(folder.get(), entry.name.c_str(), kFlags));
    struct stat status {};
    if (!opened || fstat(opened.get(), &status) != 0) return FailWithErrno("cannot read", path);
    if (S_ISDIR(status.st_mode)) {
      TRY(CheckSetPath(path));
      TRY(ReadFolder(opened, path + "/", budget, set));
      continue;
    }
    if (!S_ISREG(status.st_mode)) return NotAPlainFile(path);
    TRY(budget.Admit(path, static_cast<size_t>(status.st_size)));
    v1::FetchedSet::File& file = *set.add_files();
    file.set_path(path);
    file.set_content(TRY(ReadAll(opened.get(), kMaxPolicyBytes)));
  }
  return {};
}

class HttpsFetch {
 public:
  HttpsFetch(std::string base, const v1::FetchRequest& request)
      : base_(std::move(base)),
        previous_(request.previous()),
        client_(request.timeout_seconds(), request.ca_file()) {}

  Result<v1::FetchedSet> Run() {
    TRY(Download(kManifestName));
    const Manifest manifest = TRY(Manifest::Parse(set_.files(0).content()));
    has_manifest_ = true;
    TRY(Download(kSignatureName));
    for (const auto& entry : manifest.digests) TRY(Download(entry.first));
    return std::move(set_);
  }

  // A forge answers for a repository's URL with an error or a page.
  bool MayBeRepository() const { return answered_ && !has_manifest_; }

 private:
  Result<> Download(std::string_view path) {
    const auto& known = previous_.files();
    const auto old = std::find_if(known.begin(), known.end(),
                                  [&](const auto& file) { return file.path() == path; });
    const std::string etag = old == known.end() ? "" : old->etag();
    const std::string url = Cat(base_, "/", path);
    HttpReply reply = TRY(client_.Get(url, etag));
    answered_ = true;
    v1::FetchedSet::File& file = *set_.add_files();
    if (reply.status == 304 && !etag.empty()) {
      file = *old;
    } else if (reply.status == 200) {
      file.set_path(std::string(path));
      file.set_content(std::move(reply.body));
      file.set_etag(std::move(reply.etag));
    } else {
      return Fail(Cat(url, reply.status == 404 ? " is missing" : " was refused", " (HTTP ",
                      reply.status, ")"),
                  "check the URL, and that the whole signed set is published there");
    }
    return budget_.Admit(path, file.content().size());
  }

  std::string base_;
  const v1::FetchedSet& previous_;
  HttpClient client_;
  SetBudget budget_;
  v1::FetchedSet set_;
  bool answered_ = false;
  bool has_manifest_ = false;
};

bool IsBareRepository(const std::string& directory) {
  return FileType(JoinPath(directory, "HEAD")) == S_IFREG &&
         FileType(JoinPath(directory, "objects")) == S_IFDIR;
}

}  // namespace

Failure NotAPlainFile(std::string_view path) {
  return Fail(Cat(path, " is a link or a special file"), "a set holds only plain files");
}

Result<v1::FetchedSet> ReadSetDirectory(const std::string& directory) {
  const UniqueFd root = TRY(OpenFile(directory, O_RDONLY | O_DIRECTORY));
  SetBudget budget;
  v1::FetchedSet set;
  TRY(ReadFolder(root, "", budget, set));
  return set;
}

Result<v1::FetchedSet> FetchSet(const v1::FetchRequest& request) {
  std::string spelling = request.previous().source();
  const SetSource source = TRY(SetSource::Parse(spelling));
  // The kind is settled at joining, so that nobody can turn a shared directory into a git source.
  const bool may_guess = request.previous().files().empty();
  Result<v1::FetchedSet> set;
  bool try_git = false;
  if (source.kind == SetSource::Kind::kGit) {
    set = FetchFromGit(source, request);
  } else if (source.kind == SetSource::Kind::kDirectory) {
    try_git = may_guess && IsBareRepository(source.location);
    if (!try_git) set = ReadSetDirectory(source.location);
  } else {
    HttpsFetch fetch(source.location, request);
    set = fetch.Run();
    try_git = may_guess && fetch.MayBeRepository();
  }
  if (try_git) {
    Result<v1::FetchedSet> cloned = FetchFromGit(source, request);
    if (cloned || set) set = std::move(cloned);
    spelling.insert(0, "git+");
  }
  if (set) set->set_source(spelling);
  return set;
}

}  // namespace safehouse
