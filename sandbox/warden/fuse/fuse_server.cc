#include "sandbox/warden/fuse/fuse_server.h"

#define FUSE_USE_VERSION 35
#include <fuse_lowlevel.h>
#include <sys/file.h>
#include <sys/statvfs.h>

#include <array>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "lib/base/clock.h"
#include "lib/base/file_times.h"
#include "lib/base/files.h"
#include "sandbox/warden/fuse/errno_result.h"
#include "sandbox/warden/fuse/fuse_loop.h"
#include "sandbox/warden/fuse/lock_relay.h"
#include "sandbox/warden/fuse/node_table.h"
#include "sandbox/warden/fuse/policy_fs.h"
#include "sandbox/warden/linux/held_call.h"
#include "sandbox/warden/watchdog.h"

namespace safehouse {
namespace {

// The way to a mount never changes, nor do links such as /lib, so the kernel need not ask again.
constexpr double kMountAncestorSeconds = 86400;
// Any other name is remembered briefly. Its verdict is asked for at each use, and if the host has
// replaced it, ESTALE has the kernel look it up anew.
constexpr double kNameSeconds = 1;
// One tick of the kernel's clock. Git asks about its configuration dozens of times in that long.
constexpr double kGlanceSeconds = 0.001;
// File systems stamp changes by a coarse clock, so a version this fresh may be the next one's too.
constexpr int64_t kSettledMicros = 2'000'000;

struct Server {
  SessionContext& context;
  PolicyFs policy_fs;
  UniqueFd device;
  fuse_session* session = nullptr;
  // Moving a folder changes the path, and so the verdict, of all that it holds. So a move has this
  // to itself, and other requests share it. The kernel orders changes within one folder.
  std::shared_mutex paths_mutex{};
  std::mutex tables_mutex{};  // for what follows
  NodeTable nodes{};
  std::map<uint64_t, std::vector<DirectoryEntry>> listings{};
  LockRelay locks{};
};

thread_local std::vector<char> reply_buffer;

// One request. Each operation replies on success, and returns the error otherwise.
class Request {
  // Unlocks the tables until the end of the expression, which must not use them.
  struct HostCall {
    explicit HostCall(Request& caller) : request(caller) { request.tables_.unlock(); }
    HostCall(const HostCall&) = delete;
    ~HostCall() { request.tables_.lock(); }
    PolicyFs* operator->() const { return &request.server_.policy_fs; }
    Request& request;
  };

 public:
  explicit Request(fuse_req_t request)
      : request_(request),
        server_(*static_cast<Server*>(fuse_req_userdata(request))),
        policy_fs_(server_.policy_fs),
        nodes_(server_.nodes),
        thread_(fuse_req_ctx(request)->pid),
        paths_(server_.paths_mutex),
        tables_(server_.tables_mutex) {}

  Result<> LookUp(fuse_ino_t parent, const char* name) {
    const std::string path = TRY(PathOf(parent, name));
    const Result<struct stat> status = Host()->LookUp(thread_, path);
    const bool stays_missing =
        !status && status.error().system_code == ENOENT && policy_fs_.MayRememberAbsence(path);
    const fuse_entry_param entry = stays_missing ? fuse_entry_param{.entry_timeout = kGlanceSeconds}
                                                 : Entry(parent, name, path, TRY(status));
    return Sent(fuse_reply_entry(request_, &entry));
  }

  Result<> Forget(fuse_ino_t id, uint64_t lookups) {
    const UniqueFd remains = nodes_.Forget(id, lookups);
    Unlock();
    fuse_reply_none(request_);
    return {};
  }

  Result<> GetAttributes(fuse_ino_t id, fuse_file_info* file) {
    Result<struct stat> status = StatusOf(id, file);
    if (!status || (id != NodeTable::kRoot && (status->st_mode & S_IFMT) != nodes_.At(id).type)) {
      return Errno(ESTALE);
    }
    // Here and not at the lookup, whose failure would detach the mounts on that name.
    const auto path =
        S_ISREG(status->st_mode) && file == nullptr ? nodes_.PathOf(id) : std::nullopt;
    if (path) status = TRY(Host()->ShownTo(thread_, *path, *status));
    return Sent(fuse_reply_attr(request_, &*status, LendAttributes(id, *status)));
  }

  Result<> SetAttributes(fuse_ino_t id, struct stat* wanted, int which, fuse_file_info* file) {
    const bool resizing = (which & FUSE_SET_ATTR_SIZE) != 0;
    const auto path = nodes_.PathOf(id);
    const char* label = resizing                            ? "truncate"
                        : (which & FUSE_SET_ATTR_MODE) != 0 ? "chmod"
                                                            : "touch";
    const FileAction action = resizing ? FileAction::kTruncate : FileAction::kChangeMetadata;
    const UniqueFd target =
        TRY(path ? Host()->OpenToChange(thread_, *path, action, label) : OpenNameless(id));
    Unlock();
    const std::string self = Cat("/proc/self/fd/", target.get());
    struct stat status {};
    TRY(CheckCall(fstat(target.get(), &status)));
    if ((which & FUSE_SET_ATTR_MODE) != 0 && !S_ISLNK(status.st_mode)) {
      TRY(CheckCall(
          chmod(self.c_str(), wanted->st_mode & (S_ISDIR(status.st_mode) ? 03777 : 01777))));
    }
    if (resizing) {
      TRY(CheckCall(file != nullptr ? ftruncate(Descriptor(file), wanted->st_size)
                                    : truncate(self.c_str(), wanted->st_size)));
    }
    if ((which & (FUSE_SET_ATTR_ATIME | FUSE_SET_ATTR_MTIME)) != 0) {
      const std::array times{
          ChosenTime(wanted->st_atim, which & FUSE_SET_ATTR_ATIME, which & FUSE_SET_ATTR_ATIME_NOW),
          ChosenTime(wanted->st_mtim, which & FUSE_SET_ATTR_MTIME,
                     which & FUSE_SET_ATTR_MTIME_NOW)};
      TRY(CheckCall(utimensat(AT_FDCWD, self.c_str(), times.data(), 0)));
    }
    return Request(request_).GetAttributes(id, file);
  }

  Result<> ReadLinkOf(fuse_ino_t id) {
    const std::string path = TRY(PathOf(id));
    return Sent(fuse_reply_readlink(request_, TRY(Host()->ReadLinkAt(path)).c_str()));
  }

  Result<> Access(fuse_ino_t id, int mask) {
    const std::string path = TRY(PathOf(id));
    TRY(Host()->Access(thread_, path, mask));
    return Done();
  }

  Result<> MakeNode(fuse_ino_t parent, const char* name, mode_t mode, dev_t /*device*/) {
    const std::string path = TRY(PathOf(parent, name));
    TRY(Host()->MakeNode(thread_, path, mode));
    return LookUp(parent, name);
  }

  Result<> MakeDirectory(fuse_ino_t parent, const char* name, mode_t mode) {
    return MakeNode(parent, name, S_IFDIR | (mode & 07777), 0);
  }

  Result<> MakeSymlink(const char* target, fuse_ino_t parent, const char* name) {
    const std::string path = TRY(PathOf(parent, name));
    TRY(Host()->MakeSymlink(thread_, path, target));
    return LookUp(parent, name);
  }

  Result<> MakeLink(fuse_ino_t id, fuse_ino_t parent, const char* name) {
    const std::string from = TRY(PathOf(id));
    const std::string path = TRY(PathOf(parent, name));
    TRY(Host()->MakeLink(thread_, from, path));
    return LookUp(parent, name);
  }

  template <bool kIsDirectory>
  Result<> Remove(fuse_ino_t parent, const char* name) {
    const std::string path = TRY(PathOf(parent, name));
    TRY(KeepingRemains(parent, name, path,
                       [&] { return Host()->Remove(thread_, path, kIsDirectory); }));
    nodes_.Unlink(parent, name);
    return Done();
  }

  Result<> Rename(fuse_ino_t parent, const char* name, fuse_ino_t new_parent, const char* new_name,
                  unsigned flags) {
    const bool exchange = (flags & RENAME_EXCHANGE) != 0;
    std::unique_lock alone(server_.paths_mutex, std::defer_lock);
    if (const auto* node = nodes_.Find(parent, name);
        exchange || node == nullptr || node->type == S_IFDIR) {
      Unlock();
      alone.lock();
      tables_.lock();
    }
    const std::string from = TRY(PathOf(parent, name));
    const std::string path = TRY(PathOf(new_parent, new_name));
    const auto rename = [&] { return Host()->Rename(thread_, from, path, flags); };
    TRY(exchange ? rename() : KeepingRemains(new_parent, new_name, path, rename));
    nodes_.Rename(parent, name, new_parent, new_name, exchange);
    return Done();
  }

  Result<> Open(fuse_ino_t id, fuse_file_info* file) {
    // Before the verdict, since another lookup can give the node a secret that has just been saved.
    const auto expected_inode = nodes_.At(id).inode;
    // ESTALE makes the kernel look the name up again.
    const auto path = nodes_.PathOf(id);
    if (path && !Host()->IsRegularFile(*path)) return Errno(ESTALE);
    if (UniqueFd view = path ? Host()->OpenView(thread_, *path, file->flags) : UniqueFd()) {
      file->direct_io = 1;  // two readers may get different bytes
      Keep(id, std::move(view), *file);
      if (fuse_reply_open(request_, file) != 0) Close(id, *file);
      return {};
    }
    UniqueFd opened = TRY(path ? Host()->Open(thread_, *path, file->flags, 0)
                               : OpenRemains(id, file->flags, ESTALE));
    struct stat status {};
    TRY(CheckCall(fstat(opened.get(), &status)));
    NodeTable::Node& node = nodes_.At(id);
    if (path && expected_inode != status.st_ino && !policy_fs_.IsMountAncestor(*path))
      return Errno(ESTALE);
    const int64_t version = ChangeTimeMicros(status);
    // Whoever opens a file must get all that it holds now.
    if (node.lent_size && (*node.lent_size != status.st_size || node.lent_version != version)) {
      node.lent_size.reset();
      fuse_lowlevel_notify_inval_inode(server_.session, id, /*attributes only*/ -1, 0);
    }
    file->keep_cache = node.cached_version == version ? 1 : 0;
    node.cached_version = NowMicros() - version > kSettledMicros ? version : 0;
    Keep(id, std::move(opened), *file);
    if (fuse_reply_open(request_, file) != 0) Close(id, *file);
    return {};
  }

  Result<> Create(fuse_ino_t parent, const char* name, mode_t mode, fuse_file_info* file) {
    const std::string path = TRY(PathOf(parent, name));
    UniqueFd opened = TRY(Host()->Open(thread_, path, file->flags | O_CREAT, mode));
    const fuse_entry_param entry = Entry(parent, name, path, TRY(Host()->Stat(path)));
    Keep(entry.ino, std::move(opened), *file);
    if (fuse_reply_create(request_, &entry, file) != 0) Close(entry.ino, *file);
    return {};
  }

  Result<> Read(fuse_ino_t /*id*/, size_t size, off_t offset, fuse_file_info* file) {
    Unlock();
    reply_buffer.resize(std::max(reply_buffer.size(), size));
    const ssize_t count = pread(Descriptor(file), reply_buffer.data(), size, offset);
    TRY(CheckCall(count));
    return Sent(fuse_reply_buf(request_, reply_buffer.data(), static_cast<size_t>(count)));
  }

  Result<> Write(fuse_ino_t id, const char* bytes, size_t size, off_t offset,
                 fuse_file_info* file) {
    if (const auto path = nodes_.PathOf(id)) {
      TRY(Host()->CheckWrite(
          thread_, *path,
          offset == 0 ? std::optional(std::string_view(bytes, size)) : std::nullopt));
    }
    Unlock();
    // The caller can change its mind about appending, and a mapped page goes back where it was.
    TRY(CheckCall(
        fcntl(Descriptor(file), F_SETFL, file->writepage != 0 ? 0 : file->flags & O_APPEND)));
    const ssize_t count = pwrite(Descriptor(file), bytes, size, offset);
    TRY(CheckCall(count));
    return Sent(fuse_reply_write(request_, static_cast<size_t>(count)));
  }

  Result<> Allocate(fuse_ino_t id, int mode, off_t offset, off_t length, fuse_file_info* file) {
    if (const auto path = nodes_.PathOf(id)) TRY(Host()->CheckWrite(thread_, *path, {}));
    Unlock();
    TRY(CheckCall(fallocate(Descriptor(file), mode, offset, length)));
    return Done();
  }

  Result<> Sync(fuse_ino_t /*id*/, int /*data_only*/, fuse_file_info* file) {
    Unlock();
    TRY(CheckCall(fsync(Descriptor(file))));
    return Done();
  }

  Result<> LockFile(fuse_ino_t /*id*/, fuse_file_info* file, int operation) {
    return Lock(LockRelay::WholeFile(Descriptor(file), operation), (operation & LOCK_NB) == 0);
  }

  Result<> LockRange(fuse_ino_t id, fuse_file_info* file, struct flock* range, int wait) {
    return Lock(server_.locks.Range(id, file->lock_owner, Descriptor(file), *range), wait != 0);
  }

  Result<> TestLock(fuse_ino_t id, fuse_file_info* file, struct flock* range) {
    const int code = server_.locks.Test(id, file->lock_owner, Descriptor(file), *range);
    return code != 0 ? Errno(code) : Sent(fuse_reply_lock(request_, range));
  }

  // Closing any descriptor of a file drops the process's record locks on it.
  Result<> Flush(fuse_ino_t id, fuse_file_info* file) {
    server_.locks.ReleaseOwner(id, file->lock_owner);
    return Done();
  }

  Result<> Release(fuse_ino_t id, fuse_file_info* file) {
    server_.locks.ReleaseFile(id, Descriptor(file));
    const auto path = nodes_.PathOf(id);
    Close(id, *file);
    if (path && (file->flags & O_ACCMODE) != O_RDONLY) policy_fs_.FinishWriting(*path);
    return Done();
  }

  Result<> OpenDirectory(fuse_ino_t id, fuse_file_info* file) {
    const auto path = nodes_.PathOf(id);
    UniqueFd opened =
        TRY(path ? Host()->OpenDirectory(thread_, *path) : OpenRemains(id, O_RDONLY, ENOENT));
    file->fh = static_cast<uint64_t>(opened.Release());
    ExitIfShortOfDescriptors();
    if (fuse_reply_open(request_, file) != 0) close(Descriptor(file));
    return {};
  }

  Result<> ReadDirectory(fuse_ino_t id, size_t size, off_t offset, fuse_file_info* file) {
    if ((fcntl(Descriptor(file), F_GETFL) & O_PATH) != 0) {
      const std::string path = TRY(PathOf(id));
      TRY(Host()->CheckListing(thread_, path));
    }
    std::vector<DirectoryEntry>& entries = server_.listings[file->fh];
    Unlock();  // the kernel sends one request at a time for an open folder
    if (offset == 0) {
      entries = TRY(ListDirectory(UniqueFd(openat(Descriptor(file), ".", O_RDONLY | O_CLOEXEC))));
      entries.insert(entries.begin(), {{".", S_IFDIR, 1}, {"..", S_IFDIR, 1}});
    }
    reply_buffer.resize(std::max(reply_buffer.size(), size));
    size_t used = 0;
    for (auto next = static_cast<size_t>(offset); next < entries.size(); ++next) {
      struct stat status {};
      status.st_ino = entries[next].inode;
      status.st_mode = entries[next].type;
      const size_t needed =
          fuse_add_direntry(request_, reply_buffer.data() + used, size - used,
                            entries[next].name.c_str(), &status, static_cast<off_t>(next + 1));
      if (needed > size - used) break;
      used += needed;
    }
    return Sent(fuse_reply_buf(request_, reply_buffer.data(), used));
  }

  Result<> ReleaseDirectory(fuse_ino_t /*id*/, fuse_file_info* file) {
    server_.listings.erase(file->fh);
    close(Descriptor(file));
    return Done();
  }

  Result<> Capacity(fuse_ino_t id) {
    struct statvfs capacity {};
    const std::string path = TRY(PathOf(id));
    TRY(CheckCall(fstatvfs(Host()->OpenOnHost(path).get(), &capacity)));
    return Sent(fuse_reply_statfs(request_, &capacity));
  }

 private:
  // A reply fails only if the caller has been interrupted, and then nobody is left to tell.
  static Result<> Sent(int /*result*/) { return {}; }
  static int Descriptor(const fuse_file_info* file) { return static_cast<int>(file->fh); }
  static timespec ChosenTime(timespec given, int set, int now) {
    return set == 0 ? timespec{0, UTIME_OMIT} : now != 0 ? timespec{0, UTIME_NOW} : given;
  }

  Result<> Done() { return Sent(fuse_reply_err(request_, 0)); }

  HostCall Host() { return HostCall(*this); }

  // For the rest of a request that needs nothing more than its descriptor.
  void Unlock() {
    tables_.unlock();
    paths_.unlock();
  }

  Result<> Lock(const LockRelay::Attempt& attempt, bool wait) {
    ExitIfShortOfDescriptors();
    Unlock();
    int code = attempt();
    while (code == EAGAIN && wait) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      code = fuse_req_interrupted(request_) != 0 ? EINTR : attempt();
    }
    return code == 0 ? Done() : Errno(code);
  }

  Result<std::string> PathOf(fuse_ino_t id, std::string_view name = {}) const {
    const auto path = nodes_.PathOf(id);
    if (!path) return Errno(ENOENT);
    return JoinPath(*path, name);
  }

  // What is open, or may be someone's working directory, outlives its name. Nothing else is held:
  // NFS would keep it under another name.
  template <typename Removal>
  Result<> KeepingRemains(fuse_ino_t parent, const char* name, const std::string& path,
                          Removal remove) {
    NodeTable::Node* node = nodes_.Find(parent, name);
    if (node == nullptr || (node->type != S_IFDIR && node->open_files.empty())) return remove();
    UniqueFd remains = Host()->HoldForRemoval(path);
    TRY(remove());
    struct stat status {};
    if (fstat(remains.get(), &status) == 0 && status.st_ino == node->inode) {
      node->remains = std::move(remains);
    }
    return {};
  }

  // The session was allowed to remove it, so there is nothing left to protect.
  Result<UniqueFd> OpenRemains(fuse_ino_t id, int flags, int otherwise) {
    const UniqueFd& remains = nodes_.At(id).remains;
    if (!remains) return Errno(otherwise);
    return OpenFile(Cat("/proc/self/fd/", remains.get()),
                    flags & (O_ACCMODE | O_APPEND | O_TRUNC | O_SYNC | O_PATH));
  }

  // To change a file without a name, the session has removed it or has it open for writing.
  Result<UniqueFd> OpenNameless(fuse_ino_t id) {
    for (const int file : nodes_.At(id).open_files) {
      if ((fcntl(file, F_GETFL) & O_ACCMODE) != O_RDONLY) {
        return UniqueFd(fcntl(file, F_DUPFD_CLOEXEC, 0));
      }
    }
    return OpenRemains(id, O_PATH, ENOENT);
  }

  // An open file answers for itself once its name is gone or has passed to another.
  Result<struct stat> StatusOf(fuse_ino_t id, const fuse_file_info* file) {
    const NodeTable::Node& node = nodes_.At(id);
    Result<struct stat> named =
        file != nullptr && node.type == S_IFREG
            ? Failure(Error())
            : PathOf(id).and_then([&](auto path) { return Host()->Stat(path); });
    const int held = node.open_files.empty() ? node.remains.get() : node.open_files.back();
    if (held < 0 || (named && named->st_ino == node.inode)) return named;
    struct stat status {};
    TRY(CheckCall(fstat(file != nullptr ? Descriptor(file) : held, &status)));
    status.st_uid = getuid();
    status.st_gid = getgid();
    return status;
  }

  // For how long the kernel may answer with `status` by itself.
  double LendAttributes(fuse_ino_t id, const struct stat& status) {
    const auto path = nodes_.PathOf(id);
    if (!path || !policy_fs_.MayRememberAttributes(*path, status)) return 0;
    NodeTable::Node& node = nodes_.At(id);
    node.lent_size = status.st_size;
    node.lent_version = ChangeTimeMicros(status);
    return kGlanceSeconds;
  }

  fuse_entry_param Entry(fuse_ino_t parent, const char* name, const std::string& path,
                         const struct stat& status) {
    const bool is_mount_ancestor = policy_fs_.IsMountAncestor(path);
    fuse_entry_param entry{};
    // A closed file keeps its node when the host replaces it, since a mask may still show that
    // node.
    entry.ino = nodes_.Remember(
        parent, name, status,
        is_mount_ancestor || (S_ISREG(status.st_mode) && policy_fs_.IsClosed(path)));
    entry.attr = status;
    const bool is_system_link = parent == NodeTable::kRoot && S_ISLNK(status.st_mode);
    entry.entry_timeout =
        is_mount_ancestor || is_system_link ? kMountAncestorSeconds : kNameSeconds;
    // The kernel keeps a link's target with its node, so that name must be asked for each time.
    if (S_ISLNK(status.st_mode) && !is_system_link) entry.entry_timeout = 0;
    return entry;
  }

  void Keep(fuse_ino_t id, UniqueFd opened, fuse_file_info& file) {
    nodes_.At(id).open_files.push_back(opened.get());
    file.fh = static_cast<uint64_t>(opened.Release());
    ExitIfShortOfDescriptors();
    // Saves a round trip on most closes. A reader's locks end when its file is released.
    file.noflush = (file.flags & O_ACCMODE) == O_RDONLY ? 1 : 0;
  }

  void Close(fuse_ino_t id, const fuse_file_info& file) {
    std::erase(nodes_.At(id).open_files, Descriptor(&file));
    Unlock();
    close(Descriptor(&file));
  }

  fuse_req_t request_;
  Server& server_;
  PolicyFs& policy_fs_;
  NodeTable& nodes_;
  const pid_t thread_;
  std::shared_lock<std::shared_mutex> paths_;
  std::unique_lock<std::mutex> tables_;
};

// A change waits for the person in the syscall handler, before the kernel has locked its folder.
constexpr bool kMayWait = true;

template <auto kOperation, bool kWaits = false, typename... Arguments>
void Handle(fuse_req_t request, Arguments... arguments) {
  HeldCall call(static_cast<Server*>(fuse_req_userdata(request))->context,
                fuse_req_ctx(request)->pid, kWaits);
  Result<> done;
  do {
    done = (Request(request).*kOperation)(arguments...);
  } while (!done && call.AwaitGrant());
  if (done) return;
  const int code = call.was_interrupted() ? EINTR : done.error().system_code;
  if (code == EMFILE) ExitIfShortOfDescriptors();
  fuse_reply_err(request, code != 0 ? code : EIO);
}

fuse_lowlevel_ops Operations() {
  fuse_lowlevel_ops operations{};
  operations.init = [](void* /*server*/, fuse_conn_info* connection) {
    connection->want |= connection->capable & FUSE_CAP_CACHE_SYMLINKS;
  };
  operations.lookup = Handle<&Request::LookUp>;
  operations.forget = Handle<&Request::Forget>;
  operations.getattr = Handle<&Request::GetAttributes>;
  operations.setattr = Handle<&Request::SetAttributes>;
  operations.readlink = Handle<&Request::ReadLinkOf>;
  operations.access = Handle<&Request::Access, kMayWait>;
  operations.mknod = Handle<&Request::MakeNode>;
  operations.mkdir = Handle<&Request::MakeDirectory>;
  operations.symlink = Handle<&Request::MakeSymlink>;
  operations.link = Handle<&Request::MakeLink>;
  operations.unlink = Handle<&Request::Remove<false>>;
  operations.rmdir = Handle<&Request::Remove<true>>;
  operations.rename = Handle<&Request::Rename>;
  operations.open = Handle<&Request::Open, kMayWait>;
  operations.create = Handle<&Request::Create>;
  operations.read = Handle<&Request::Read>;
  operations.write = Handle<&Request::Write>;
  operations.fsync = Handle<&Request::Sync>;
  operations.fsyncdir = Handle<&Request::Sync>;
  operations.fallocate = Handle<&Request::Allocate>;
  operations.flock = Handle<&Request::LockFile>;
  operations.setlk = Handle<&Request::LockRange>;
  operations.getlk = Handle<&Request::TestLock>;
  operations.flush = Handle<&Request::Flush>;
  operations.release = Handle<&Request::Release>;
  operations.opendir = Handle<&Request::OpenDirectory, kMayWait>;
  operations.readdir = Handle<&Request::ReadDirectory>;
  operations.releasedir = Handle<&Request::ReleaseDirectory>;
  operations.statfs = Handle<&Request::Capacity>;
  return operations;
}

}  // namespace

Result<> StartFuseServer(SessionContext& context, UniqueFd device) {
  static Server server{context, PolicyFs(context), std::move(device)};
  std::string name = "safehouse";
  char* argument = name.data();
  fuse_args arguments = FUSE_ARGS_INIT(1, &argument);
  const fuse_lowlevel_ops operations = Operations();
  fuse_session* fuse = fuse_session_new(&arguments, &operations, sizeof operations, &server);
  // libfuse takes a descriptor that is mounted already under this name.
  if (fuse == nullptr ||
      fuse_session_mount(fuse, Cat("/dev/fd/", server.device.get()).c_str()) != 0) {
    return Fail("cannot serve the FUSE tree", "set SAFEHOUSE_WITHOUT=fuse to run without it");
  }
  server.session = fuse;
  StartServing(fuse);
  return {};
}

}  // namespace safehouse
