#include "lib/ipc/spool.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <sys/file.h>

#include <cstdio>

#include "lib/base/files.h"
#include "lib/base/format_line.h"
#include "lib/base/paths.h"
#include "safehouse/v1/spool.pb.h"

namespace safehouse {
namespace {

constexpr std::string_view kSpoolHeader = "safehouse-spool 1\n";
constexpr size_t kLengthBytes = 4;
constexpr size_t kMaxRecordBytes = 64 * kMebibyte;
constexpr size_t kReserveBytes = 32768;
constexpr size_t kReserveForEndBytes = 4096;

// Allocates disk space without changing the file's size. Returns errno, or 0.
int AllocateSpace(int fd, [[maybe_unused]] size_t offset, size_t length) {
#ifdef __APPLE__
  fstore_t space{F_ALLOCATEALL, F_PEOFPOSMODE, 0, static_cast<off_t>(length), 0};
  const int result = fcntl(fd, F_PREALLOCATE, &space);
#else
  const int result = RetryOnInterrupt([&] {
    return fallocate(fd, FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
                     static_cast<off_t>(length));
  });
#endif
  return result == 0 ? 0 : errno;
}

// Messages that follow one another in a record are read as one.
void AppendRecord(std::initializer_list<const google::protobuf::MessageLite*> parts,
                  std::string& out) {
  const size_t start = out.size();
  out.append(kLengthBytes, '\0');
  for (const auto* part : parts) (void)part->AppendToString(&out);
  const size_t length = out.size() - start - kLengthBytes;
  for (size_t i = 0; i < kLengthBytes; ++i) out[start + i] = static_cast<char>(length >> (8 * i));
}

bool ParseFirstRecord(const std::string& bytes, v1::Event& event, std::string& encoded_policy) {
  v1::EncodedStart start;
  if (!start.ParseFromString(bytes)) return false;
  if (start.has_started()) encoded_policy.swap(*start.mutable_started()->mutable_policy());
  return event.ParseFromString(start.SerializeAsString());
}

}  // namespace

std::string SessionsDirectory(std::string_view state_directory) {
  return JoinPath(state_directory, "sessions");
}

std::string SpoolPath(std::string_view state_directory, std::string_view session) {
  return Cat(SessionsDirectory(state_directory), "/", session, ".spool");
}

std::string ControlSocketPath(std::string_view state_directory, std::string_view session) {
  return Cat(SessionsDirectory(state_directory), "/", session, ".sock");
}

std::string DoorbellPath(std::string_view state_directory) {
  return JoinPath(state_directory, "doorbell");
}

Result<SpoolWriter> SpoolWriter::Create(std::string_view state_directory, const v1::Event& started,
                                        std::string encoded_policy) {
  SpoolWriter writer;
  writer.session_ = started.started().id();
  writer.doorbell_ = DoorbellPath(state_directory);
  const std::string path = SpoolPath(state_directory, writer.session_);
  const std::string unfinished = path + ".new";
  TRY(MakeDirectories(SessionsDirectory(state_directory)));
  writer.file_ = TRY(OpenFile(unfinished, O_WRONLY | O_CREAT | O_EXCL | O_APPEND));
  std::string bytes(kSpoolHeader);
  v1::EncodedStart policy;
  if (!encoded_policy.empty()) policy.mutable_started()->set_policy(std::move(encoded_policy));
  AppendRecord({&started, &policy}, bytes);
  const Result<> written = writer.Write(bytes, kReserveBytes);
  if (!written || flock(writer.file_.get(), LOCK_EX) != 0 ||
      rename(unfinished.c_str(), path.c_str()) != 0) {
    const int code = written ? errno : written.error().system_code;
    unlink(unfinished.c_str());
    return FailWithCode(code, Cat("cannot record the session in ", path), "free some disk space");
  }
  return writer;
}

Result<> SpoolWriter::Append(const std::vector<v1::Event>& events) {
  std::string bytes;
  size_t spare = 0;
  for (const v1::Event& event : events) {
    AppendRecord({&event}, bytes);
    const bool vital = event.has_dropped() || event.rule().granted_by_user();
    spare = event.has_ended() ? 0 : vital ? kReserveForEndBytes : kReserveBytes;
  }
  return Write(bytes, spare);
}

Result<> SpoolWriter::Write(std::string_view bytes, size_t spare) {
  if (const size_t needed = size_ + bytes.size() + spare; spare > 0 && needed > allocated_) {
    const size_t more = needed - allocated_ + 4096;  // so that few writes need this call
    const int code = AllocateSpace(file_.get(), allocated_, more);
    // Where the file system cannot allocate ahead, we go without a reserve.
    if (code == ENOSPC || code == EDQUOT) return FailWithCode(code, "cannot write");
    allocated_ += more;
  }
  Result<> written = WriteAll(file_.get(), bytes);
  if (written) {
    size_ += bytes.size();
    return written;
  }
  // Anything after a torn record would be unreadable. Cutting it off frees the reserve too.
  if (ftruncate(file_.get(), static_cast<off_t>(size_)) != 0) file_.Reset();
  allocated_ = size_;
  return written;
}

void SpoolWriter::RingDoorbell() const {
  if (const auto doorbell = OpenFile(doorbell_, O_WRONLY | O_NONBLOCK | O_NOFOLLOW)) {
    (void)WriteAll(doorbell->get(), session_ + "\n");
  }
}

Result<SpoolWriter> SpoolWriter::Resume(std::string_view state_directory,
                                        const std::string& session, UniqueFd file) {
  const UniqueFd reader = TRY(OpenFile(SpoolPath(state_directory, session), O_RDONLY));
  SpoolWriter writer;
  writer.size_ = TRY(ReadSpool(reader.get(), 0, SIZE_MAX)).next_offset;
  // Only if the last record is torn, since it frees the reserve. This record may use all of that.
  const auto whole = static_cast<off_t>(writer.size_);
  writer.allocated_ = SIZE_MAX;
  if (lseek(reader.get(), 0, SEEK_END) != whole && ftruncate(file.get(), whole) != 0) {
    return FailWithErrno("cannot mend a spool");
  }
  writer.file_ = std::move(file);
  writer.session_ = session;
  writer.doorbell_ = DoorbellPath(state_directory);
  return writer;
}

Result<SpoolBatch> ReadSpool(int fd, uint64_t offset, size_t max_events) {
  if (lseek(fd, static_cast<off_t>(offset), SEEK_SET) < 0)
    return FailWithErrno("cannot read a spool");
  google::protobuf::io::FileInputStream file(fd, 65536);
  google::protobuf::io::CodedInputStream input(&file);
  SpoolBatch batch;
  batch.next_offset = offset == 0 ? kSpoolHeader.size() : offset;
  std::string bytes;
  if (offset == 0 && (!input.ReadString(&bytes, kSpoolHeader.size()) || bytes != kSpoolHeader)) {
    const int code = IsNewerFormat(bytes, "safehouse-spool", 1) ? EPROTONOSUPPORT : EBADMSG;
    return FailWithCode(file.GetErrno() != 0 ? file.GetErrno() : code,
                        "cannot read a spool's header");
  }
  for (uint32_t length = 0; !batch.more && input.ReadLittleEndian32(&length);) {
    const bool plausible = length != 0 && length <= kMaxRecordBytes;
    if (plausible && !input.ReadString(&bytes, static_cast<int>(length))) break;
    v1::Event event;
    const bool intact = plausible && (batch.next_offset == kSpoolHeader.size()
                                          ? ParseFirstRecord(bytes, event, batch.encoded_policy)
                                          : event.ParseFromString(bytes));
    if (intact) {
      batch.events.push_back(std::move(event));
      batch.next_offset += kLengthBytes + length;
    }
    if (batch.events.empty()) return FailWithCode(EBADMSG, "cannot read a spool record");
    batch.more = !intact || batch.events.size() == max_events;
  }
  if (file.GetErrno() != 0) return FailWithCode(file.GetErrno(), "cannot read a spool");
  return batch;
}

bool SpoolHasWriter(int fd) {
  if (flock(fd, LOCK_SH | LOCK_NB) != 0) return true;
  flock(fd, LOCK_UN);
  return false;
}

}  // namespace safehouse
