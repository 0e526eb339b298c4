#include "cli/changes/helper/store.h"

#include <sys/file.h>

#include "lib/base/file_edits.h"
#include "lib/base/paths.h"

namespace safehouse::copy {
namespace {

bool IsCalled(const Copy& copy, std::string_view name) {
  const auto& sessions = copy.info.sessions();
  return std::ranges::any_of(sessions,
                             [&](const std::string& session) { return session.starts_with(name); });
}

std::vector<Copy> FoldersOf(const std::string& directory) {
  std::vector<Copy> folders;
  for (const DirectoryEntry& entry :
       ListDirectory(directory).value_or(std::vector<DirectoryEntry>())) {
    if (entry.type == S_IFDIR) folders.push_back({entry.name, JoinPath(directory, entry.name), {}});
  }
  return folders;
}

bool LacksInfo(const Copy& copy) {
  return access(copy.Path("info").c_str(), F_OK) != 0 && errno == ENOENT;
}

}  // namespace

Result<> ReadMessage(const std::string& path, google::protobuf::MessageLite& message) {
  if (message.ParseFromString(TRY(ReadFile(path, 2047 * kMebibyte)))) return {};
  return Fail(Cat(path, " is damaged"),
              "take what you need from the copy's own files, then remove its folder");
}

Result<> WriteMessage(const std::string& path, const google::protobuf::MessageLite& message) {
  return WriteFileAtomically(path, message.SerializeAsString());
}

std::string Copy::Path(std::string_view name) const { return JoinPath(directory, name); }

std::string Copy::HistoryPath(uint32_t generation) const {
  return Path(Cat("history/", generation));
}

uint32_t Copy::Generation() const {
  uint32_t generation = 0;
  while (FileType(HistoryPath(generation + 1)) != 0) ++generation;
  return generation;
}

Result<UniqueFd> Copy::Lock(int patience_millis) const {
  constexpr int kPauseMillis = 5;
  // Read-only, since the descriptor is handed on.
  UniqueFd lock = TRY(OpenFile(Path("lock"), O_RDONLY | O_CREAT));
  int waited = 0;
  for (; flock(lock.get(), LOCK_EX | LOCK_NB) != 0; waited += kPauseMillis) {
    if (errno != EWOULDBLOCK) return FailWithErrno("cannot lock the copy", id);
    if (waited >= patience_millis) {
      return Failure(Error{
          Cat("copy ", id, " is in use: its session is still running, or another command has it"),
          Cat("let it finish, or run `safehouse sessions stop ",
              info.sessions().empty() ? id : *info.sessions().rbegin(), "`"),
          EWOULDBLOCK});
    }
    usleep(kPauseMillis * 1000);
  }
  for (; FileType(Path("launched")) != 0; waited += 10 * kPauseMillis) {
    Strings survivors;
    for (const pid_t pid : FindSurvivors(*this)) survivors.push_back(Cat(pid));
    if (survivors.empty()) {
      unlink(Path("launched").c_str());
      break;
    }
    if (waited >= patience_millis) {
      return Failure(Error{
          Cat("copy ", id, " is in use: its session is still running, though its warden has gone"),
          Cat("let it finish, or run `kill ", Join(survivors, " "), "`"), EWOULDBLOCK});
    }
    usleep(10 * kPauseMillis * 1000);
  }
  return lock;
}

bool Copy::IsInUse() const { return !Lock(100); }

Store::Store(std::string_view state_directory, std::string work_directory)
    : directory_(JoinPath(state_directory, "copies/v1")),
      work_directory_(std::move(work_directory)) {}

std::string Store::WorkPath(std::string_view id) const {
  return work_directory_.empty() ? JoinPath(directory_, Cat(id, "/work"))
                                 : JoinPath(work_directory_, id);
}

std::vector<Copy> Store::List(std::vector<Error>* damaged) const {
  std::vector<Copy> copies;
  for (Copy& copy : FoldersOf(directory_)) {
    if (LacksInfo(copy)) continue;
    Result<> read = ReadMessage(copy.Path("info"), copy.info);
    if (read && !copy.project().starts_with('/'))
      read = Fail(Cat(copy.Path("info"), " is damaged"));
    if (read) copies.push_back(std::move(copy));
    if (!read && damaged != nullptr) damaged->push_back(read.error());
  }
  std::ranges::sort(copies, std::greater(),
                    [](const Copy& copy) { return copy.info.used_micros(); });
  return copies;
}

Result<Copy> Store::Find(std::string_view name, std::string_view place) const {
  std::vector<Copy> matches;
  for (Copy& copy : List()) {
    if (copy.id == name || (name == "last" && IsWithin(place, copy.project()))) return copy;
    if (!name.empty() && IsCalled(copy, name)) matches.push_back(std::move(copy));
  }
  if (matches.size() == 1) return matches[0];
  if (name == "last") {
    return Fail(Cat("there is no copy of ", place),
                "make one with `safehouse run --copy`, or name one from `safehouse changes list`");
  }
  return Fail(Cat(matches.empty() ? "no copy has" : "several copies have", " the id `", name, "`"),
              "give an id from `safehouse changes list`, or `last`; paths come after it");
}

Result<UniqueFd> Store::Reserve(const Copy& copy) const {
  const UniqueFd all = TRY(LockAll());
  if (mkdir(copy.directory.c_str(), 0700) != 0)
    return FailWithErrno("cannot create", copy.directory);
  return copy.Lock();
}

Result<> Store::Remove(const Copy& copy) const {
  if (unlink(copy.Path("info").c_str()) != 0 && errno != ENOENT) {
    return FailWithErrno("cannot remove", copy.directory);
  }
  TRY(RemoveTree(WorkPath(copy.id)));
  return RemoveTree(copy.directory);
}

void Store::RemoveDebris() const {
  for (const Copy& copy : FoldersOf(directory_)) {
    if (!LacksInfo(copy)) continue;
    Result<UniqueFd> all = LockAll();
    const Result<UniqueFd> lock = copy.Lock(0);
    if (!all || !lock || !LacksInfo(copy)) continue;
    all->Reset();
    (void)Remove(copy);
  }
}

Result<UniqueFd> Store::LockAll() const { return LockDirectory(directory_); }

}  // namespace safehouse::copy
