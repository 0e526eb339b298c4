#include "sandbox/linux/seccomp_filter.h"

#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <cstring>
#include <memory>

#include "lib/base/files.h"
#include "sandbox/linux/observed_calls.h"

namespace safehouse {
namespace {

constexpr uint32_t kRefuse = SCMP_ACT_ERRNO(EPERM);
constexpr uint32_t kPretendMissing = SCMP_ACT_ERRNO(ENOSYS);

// The kernel ignores the upper half of an int argument, so the filter must too.
scmp_arg_cmp IntEquals(unsigned index, uint64_t value) {
  return {index, SCMP_CMP_MASKED_EQ, 0xFFFFFFFF, value};
}

scmp_arg_cmp HasBits(int index, uint64_t mask, uint64_t bits) {
  return {static_cast<unsigned>(index), SCMP_CMP_MASKED_EQ, mask, bits};
}

scmp_arg_cmp NotZero(int index) { return {static_cast<unsigned>(index), SCMP_CMP_NE, 0, 0}; }

// Remembers the first error, and reports it from Build.
class FilterBuilder {
 public:
  FilterBuilder() {
    if (!context_) return;
    Note(seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, kPretendMissing));
    // A search tree, and not a list: the kernel runs the filter for every call number on loading
    // it.
    Note(seccomp_attr_set(context_.get(), SCMP_FLTATR_CTL_OPTIMIZE, 2));
  }

  void Add(uint32_t action, long call, std::initializer_list<scmp_arg_cmp> conditions = {}) {
    if (!context_) return;
    Note(seccomp_rule_add_array(context_.get(), action, static_cast<int>(call),
                                static_cast<unsigned>(conditions.size()), conditions.begin()));
  }

  void AddAll(uint32_t action, std::initializer_list<long> calls) {
    for (const long call : calls) Add(action, call);
  }

  Result<SeccompProgram> Build() {
    const UniqueFd memory(memfd_create("filter", MFD_CLOEXEC));
    if (!context_ || !memory) return FailWithErrno("cannot build the seccomp filter");
    Note(seccomp_export_bpf(context_.get(), memory.get()));
    if (error_ != 0) return FailWithCode(error_, "cannot build the seccomp filter");
    lseek(memory.get(), 0, SEEK_SET);
    const std::string bytes = TRY(ReadAll(memory.get(), kMebibyte));
    SeccompProgram program(bytes.size() / sizeof(sock_filter));
    std::memcpy(program.data(), bytes.data(), program.size() * sizeof(sock_filter));
    return program;
  }

 private:
  void Note(int result) {
    if (error_ == 0 && result < 0) error_ = -result;
  }

  std::unique_ptr<void, void (*)(scmp_filter_ctx)> context_{seccomp_init(SCMP_ACT_ALLOW),
                                                            seccomp_release};
  int error_ = 0;
};

void AddRefusals(FilterBuilder& filter) {
  // Typing into the terminal that the user's shell reads next.
  filter.Add(kRefuse, SYS_ioctl, {IntEquals(1, TIOCSTI)});
  filter.Add(kRefuse, SYS_ioctl, {IntEquals(1, TIOCLINUX)});
  // io_uring works round this filter; the keyring is shared with the user's other processes.
  filter.AddAll(kPretendMissing, {SYS_io_uring_setup, SYS_io_uring_enter, SYS_io_uring_register,
                                  SYS_keyctl, SYS_add_key, SYS_request_key});
  // A nested user namespace gets no say over mounts.
  filter.AddAll(kRefuse, {SYS_mount, SYS_umount2, SYS_pivot_root, SYS_open_tree, kSysOpenTreeAttr,
                          SYS_move_mount, SYS_fsopen, SYS_fspick, SYS_mount_setattr,
                          SYS_open_by_handle_at, SYS_bpf, SYS_syslog});
  // Lowering another process's limits would kill it without a signal.
  filter.Add(kRefuse, SYS_prlimit64, {NotZero(0), NotZero(2)});
}

void RefuseSockets(FilterBuilder& filter, uint64_t family) {
  filter.Add(SCMP_ACT_ERRNO(EACCES), SYS_socket, {IntEquals(0, family)});
}

Observation LeastThatShows(CallKind kind) {
  switch (kind) {
    case CallKind::kLook:
    case CallKind::kAccess:
      return Observation::kReadsAndWrites;
    case CallKind::kOpen:
    case CallKind::kOpenHow:
    case CallKind::kCreate:
    case CallKind::kDelete:
    case CallKind::kTruncate:
    case CallKind::kChangeMetadata:
    case CallKind::kChangeLinkMetadata:
      return Observation::kWrites;
    default:
      return Observation::kRareCalls;
  }
}

void Observe(FilterBuilder& filter, const ObservedCall& call, Observation observation) {
  if (observation < LeastThatShows(call.kind)) return;
  if (call.kind == CallKind::kOpen && observation < Observation::kOpens) {
    for (const uint64_t bit : std::initializer_list<uint64_t>{O_WRONLY, O_RDWR, O_CREAT, O_TRUNC}) {
      filter.Add(SCMP_ACT_NOTIFY, call.number, {HasBits(call.flags, bit, bit)});
    }
  } else if (call.kind == CallKind::kLook && call.flags >= 0) {
    filter.Add(SCMP_ACT_NOTIFY, call.number, {HasBits(call.flags, AT_EMPTY_PATH, 0)});
  } else if (call.number == SYS_utimensat) {
    filter.Add(SCMP_ACT_NOTIFY, call.number, {NotZero(call.first.path)});
  } else {
    filter.Add(SCMP_ACT_NOTIFY, call.number);
  }
}

}  // namespace

Result<SeccompProgram> BuildSessionFilter(const SessionFilterOptions& options) {
  FilterBuilder filter;
  AddRefusals(filter);
  RefuseSockets(filter, AF_VSOCK);  // reaches a VM's host from any network namespace
  if (options.refuse_unix_sockets) {
    RefuseSockets(filter, AF_UNIX);
    // One end of a datagram pair can be pointed at any named socket.
    for (const uint64_t type : {SOCK_DGRAM, SOCK_RAW}) {
      filter.Add(SCMP_ACT_ERRNO(EACCES), SYS_socketpair, {HasBits(1, 0xF, type)});
    }
  }
  if (options.refuse_internet_sockets) {
    filter.Add(SCMP_ACT_ERRNO(EACCES), SYS_socket, {{0, SCMP_CMP_GT, AF_UNIX, 0}});
  }
  if (options.refuse_truncate_by_path) filter.Add(kRefuse, SYS_truncate);
  if (options.refuse_system_v_ipc) {
    filter.AddAll(kRefuse, {SYS_shmat, SYS_shmctl, SYS_msgsnd, SYS_msgrcv, SYS_msgctl, SYS_semop,
                            SYS_semtimedop, SYS_semctl, SYS_mq_open, SYS_mq_unlink});
  }
  for (const ObservedCall& call : ObservedCalls()) {
    if (call.number == SYS_truncate && options.refuse_truncate_by_path) continue;
    Observe(filter, call, options.observation);
  }
  return filter.Build();
}

Result<SeccompProgram> BuildHelperFilter() {
  FilterBuilder filter;
  AddRefusals(filter);
  filter.AddAll(kRefuse, {SYS_socket, SYS_socketpair, SYS_kill, SYS_tkill, SYS_tgkill,
                          SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo, SYS_pidfd_send_signal,
                          SYS_truncate, SYS_fchmod, SYS_fchown, SYS_fsetxattr, SYS_fremovexattr,
                          kSysSetxattrat, kSysRemovexattrat, kSysFileSetattr, SYS_openat2});
  for (const ObservedCall& call : ObservedCalls()) {
    if (call.kind == CallKind::kChangeMetadata || call.kind == CallKind::kChangeLinkMetadata) {
      filter.Add(kRefuse, call.number);
    } else if (call.kind == CallKind::kOpen) {
      filter.Add(kRefuse, call.number, {HasBits(call.flags, O_ACCMODE | O_TRUNC, O_TRUNC)});
    }
  }
  return filter.Build();
}

Result<SeccompProgram> BuildWardenFilter(bool starts_gateway) {
  FilterBuilder filter;
  filter.Add(kRefuse, SYS_ioctl, {IntEquals(1, TIOCSTI)});
  filter.AddAll(kRefuse, {SYS_ptrace, SYS_process_vm_writev, SYS_pidfd_getfd, SYS_io_uring_setup,
                          SYS_keyctl, SYS_add_key, SYS_request_key, SYS_bpf});
  if (starts_gateway) return filter.Build();
  // It listens on one Unix stream socket, and calls nobody.
  filter.Add(kRefuse, SYS_connect);
  filter.Add(kRefuse, SYS_socket, {{0, SCMP_CMP_NE, AF_UNIX, 0}});
  for (const long call : {SYS_socket, SYS_socketpair}) {
    filter.Add(kRefuse, call, {HasBits(1, SOCK_DGRAM, SOCK_DGRAM)});
  }
  return filter.Build();
}

bool IsUnderSessionFilter() {
  // The kernel would answer EFAULT for this address. Ours is the filter that refuses first.
  return syscall(SYS_prlimit64, getpid(), 0, 1, nullptr) != 0 && errno == EPERM;
}

int LoadFilter(const SeccompProgram& program, unsigned flags) {
  const sock_fprog header{static_cast<unsigned short>(program.size()),
                          const_cast<sock_filter*>(program.data())};
  // Without SPEC_ALLOW, kernels before 5.16 slow a filtered process with Spectre mitigations.
  return static_cast<int>(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                                  flags | SECCOMP_FILTER_FLAG_SPEC_ALLOW, &header));
}

Result<UniqueFd> LoadFilterWithListener(const SeccompProgram& program) {
  // Since 5.19: once the warden has a call, only a fatal signal interrupts the wait.
  constexpr unsigned kWaitKillable = 1U << 5;
  // Since 7.4: before that, a signal restarts the call instead of failing it with EINTR.
  constexpr unsigned kRestartBeforeReceive = 1U << 6;
  UniqueFd listener;
  for (const unsigned flags : {kWaitKillable | kRestartBeforeReceive, kWaitKillable, 0U}) {
    listener.Reset(LoadFilter(program, SECCOMP_FILTER_FLAG_NEW_LISTENER | flags));
    if (listener || errno != EINVAL) break;
  }
  if (!listener) return FailWithErrno("cannot load the seccomp filter");
  return listener;
}

}  // namespace safehouse
